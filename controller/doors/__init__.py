"""The ways in. Each only builds a command."""
