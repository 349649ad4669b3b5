"""Lists every HTTP route of the controller. To add an HTTP door or an API resource, add its routes here."""

from . import console
from .api import access, cluster, jobs, renditions, reviews, schedules, templates
from .doors import commands, forms, soap
from .web.openapi import openapi_route

_DOCUMENTED = [
    *commands.routes,
    *forms.routes,
    *soap.routes,
    *jobs.routes,
    *renditions.routes,
    *templates.routes,
    *reviews.routes,
    *schedules.routes,
    *access.routes,
    *cluster.routes,
]
ROUTES = [*_DOCUMENTED, openapi_route(_DOCUMENTED), *console.routes]
