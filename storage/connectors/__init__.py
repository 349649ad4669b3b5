"""Connectors to other systems: folders, S3, SQL databases and web services."""
