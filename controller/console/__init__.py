"""The web console. Its pages are rendered on the server, refresh themselves, and change things through the API."""

from . import cluster, jobs, project, session, verification

routes = [route for module in (session, cluster, jobs, project, verification) for route in module.routes]
