"""The small HTTP layer on which the doors, the API and the console are built. It imports none of them.

A request arrives in server/. application.py finds its `Route` (routes.py), identifies the caller (identity.py), and
passes a `Call` (call.py) to the handler. The handler returns a JSON value or a response (responses.py), or raises a
`Fault`, which becomes an error response (problems.py).
"""
