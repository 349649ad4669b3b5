"""Every route of the console."""

from . import entrance, floor

routes = [route for module in (entrance, floor) for route in module.routes]
