"""The contracts: the tree's gRPC service and the schema of commands."""
