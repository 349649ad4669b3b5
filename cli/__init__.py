"""The `oakgall` command."""
