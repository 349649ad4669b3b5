"""Every route of the console."""

from . import entrance, floor, jobs, project, verification

routes = [route for module in (entrance, floor, jobs, project, verification) for route in module.routes]
