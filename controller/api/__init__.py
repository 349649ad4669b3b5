"""The HTTP resources other than the doors. Each module with `routes` is listed in controller/routes.py."""
