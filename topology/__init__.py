"""The YAML that declares the tree and its flows, and the checks on it."""
