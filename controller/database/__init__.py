"""The task database, on SQLite or PostgreSQL. A query is a function whose first argument is a connection.

connection.py runs queries off the event loop, tables.py declares the tables, and schema.py creates or migrates them.
The queries on jobs are here. Those on the tables of reviews, access, the cache and so on are in those packages.
"""
