"""Builds the OpenAPI document from the declarations of the routes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from inspect import cleandoc
from types import NoneType
from typing import Any, get_args

import msgspec
from starlette.responses import Response

from ...model.job import Job
from ..jobs.services import JobServices
from .call import Call
from .problems import Problem
from .responses import json_response
from .routes import Route


def openapi_route(routes: Sequence[Route]) -> Route:
    """Returns the route that serves the document. The document describes `routes` and this route itself."""

    @cache
    def document() -> dict[str, Any]:
        return _document([*routes, route])

    async def describe_api(call: Call[JobServices]) -> Response:
        """Returns this OpenAPI document."""
        return json_response(document() | {"servers": [{"url": call.base_url if call.prefix else "/"}]})

    route = Route("GET", "/openapi.json", describe_api, public=True, returns={"application/json": dict[str, Any]})
    return route


def _document(routes: Sequence[Route]) -> dict[str, Any]:
    schemas = _Schemas(
        kind for route in routes for kind in (route.query, *route.body.values(), *route.returns.values())
    )
    paths: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for route in routes:
        paths[route.path.replace(":path}", "}")][route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Oakgall", "version": version("oakgall")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": schemas.components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


class _Schemas:
    """The JSON schemas of a set of types. They refer to shared definitions, which are in `components`."""

    def __init__(self, kinds: Iterable[Any]) -> None:
        typed = list(dict.fromkeys(kind for kind in (Problem, *kinds) if kind not in (None, bytes)))
        schemas, self.components = msgspec.json.schema_components(typed, ref_template="#/components/schemas/{name}")
        self._by_type = dict(zip(typed, schemas, strict=True))

    def content(self, by_media_type: Mapping[str, Any]) -> dict[str, Any]:
        return {
            media: {} if kind is bytes else {"schema": self._by_type[kind]} for media, kind in by_media_type.items()
        }

    def fields(self, struct: type) -> dict[str, Any]:
        return self.components[self._by_type[struct]["$ref"].rpartition("/")[2]]


def _operation(route: Route, schemas: _Schemas) -> dict[str, Any]:
    summary, _, description = cleandoc(route.handler.__doc__ or "").partition("\n\n")
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": description,
        "parameters": _parameters(route, schemas),
        "responses": _responses(route, schemas),
    }
    if route.body:
        operation["requestBody"] = {"required": route.body_required, "content": schemas.content(route.body)}
    if route.public:
        operation["security"] = []
    return operation


def _parameters(route: Route, schemas: _Schemas) -> list[dict[str, Any]]:
    parameters: list[dict[str, Any]] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"\{(\w+)", route.path)
    ]
    if route.query:
        query = schemas.fields(route.query)
        for name, schema in query["properties"].items():
            optional = name not in query["required"]
            parameters.append(
                {"name": name, "in": "query", "required": not optional, "allowEmptyValue": optional, "schema": schema}
            )
    return parameters


def _responses(route: Route, schemas: _Schemas) -> dict[str, Any]:
    json_type = route.returns.get("application/json")
    success, error, errors = "The request succeeded.", "The request failed.", {"application/problem+json": Problem}
    if json_type in (Job, Job | list[Job]):
        success = "The status is 200 if the job has ended, and 202 if it has not."
        error = "The request failed. If the job of a sync call failed, the status is 422 or 500, with the job as body."
        errors |= {media: kind for media, kind in route.returns.items() if media != "*/*"}
    elif route.render_error:
        errors |= route.returns
    responses: dict[str, Any] = {
        "2XX": {"description": success, "content": schemas.content(route.returns)},
        "default": {"description": error, "content": schemas.content(errors)},
    }
    if NoneType in get_args(json_type):
        responses["204"] = {"description": "There is nothing to return."}
    return responses
