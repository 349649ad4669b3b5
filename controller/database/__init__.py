"""The task database, on SQLite or PostgreSQL. Queries are named functions that take a connection."""
