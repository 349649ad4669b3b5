"""The store, which keeps files by their SHA-256, and the connectors to other systems."""
