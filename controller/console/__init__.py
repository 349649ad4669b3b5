"""The web console. Its pages are rendered on the server, refresh themselves, and change things through the API."""
