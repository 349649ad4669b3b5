"""The OpenAPI document, made from the routes' own declarations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from inspect import cleandoc
from types import NoneType
from typing import Any, get_args

import msgspec
from msgspec import Struct
from starlette.responses import Response

from ...model.job import Job
from .routes import Call, Route, Routes, json_response

routes = Routes()


class Problem(Struct):
    """A refusal, as RFC 9457 has it."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    message: str
    remedy: str


@routes.add("GET", "/openapi.json", public=True, gives={"application/json": dict[str, Any]})
async def describe_api(call: Call) -> Response:
    """This document."""
    return json_response(_document())


@cache
def _document() -> dict[str, Any]:
    from .http import ROUTES  # Which has these routes among them.

    described = [route for route in ROUTES if route.path != "/" and not route.path.startswith("/console")]
    schemas = _Schemas(
        kind for route in described for kind in (route.query, *route.takes.values(), *route.gives.values())
    )
    paths: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for route in described:
        paths[route.path.replace(":path}", "}")][route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Oakgall", "version": version("oakgall")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {"schemas": schemas.named, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


class _Schemas:
    def __init__(self, kinds: Iterable[Any]) -> None:
        typed = list(dict.fromkeys(kind for kind in (Problem, *kinds) if kind not in (None, bytes)))
        schemas, self.named = msgspec.json.schema_components(typed, ref_template="#/components/schemas/{name}")
        self._by_type = dict(zip(typed, schemas, strict=True))

    def content(self, by_media_type: Mapping[str, Any]) -> dict[str, Any]:
        return {
            media: {} if kind is bytes else {"schema": self._by_type[kind]} for media, kind in by_media_type.items()
        }

    def fields(self, struct: type) -> dict[str, Any]:
        return self.named[self._by_type[struct]["$ref"].rpartition("/")[2]]


def _operation(route: Route, schemas: _Schemas) -> dict[str, Any]:
    summary, _, description = cleandoc(route.handler.__doc__ or "").partition("\n\n")
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"\{(\w+)", route.path)
    ]
    if route.query:
        query = schemas.fields(route.query)
        parameters += (
            {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            for name, schema in query["properties"].items()
        )
    about_a_job = route.gives.get("application/json") in (Job, Job | list[Job])
    refusal = {"application/problem+json": Problem} | (dict(route.gives) if about_a_job or route.refusal else {})
    refusal.pop("*/*", None)
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": description,
        "parameters": parameters,
        "responses": {
            "2XX": {
                "description": "200 if the job has ended, 202 if it goes on." if about_a_job else "Done.",
                "content": schemas.content(route.gives),
            },
            "default": {
                "description": "A refusal" + (", or with 422 or 500 a sync call's failed job." if about_a_job else "."),
                "content": schemas.content(refusal),
            },
        },
    }
    if NoneType in get_args(route.gives.get("application/json")):
        operation["responses"]["204"] = {"description": "There is none."}
    if route.takes:
        operation["requestBody"] = {"required": True, "content": schemas.content(route.takes)}
    if route.public:
        operation["security"] = []
    return operation
