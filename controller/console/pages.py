"""Lists every route of the console."""

from . import cluster, jobs, project, session, verification

routes = [route for module in (session, cluster, jobs, project, verification) for route in module.routes]
