"""The HTTP routes that manage a project's templates."""

import asyncio
import re
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.command import Command, Input
from ...model.document import Blob, Document
from ...model.failure import Fault
from ...model.template import MAX_TEMPLATE_BYTES, SAMPLE_FLOW, TemplateView
from ..access import EVERY_PROJECT, Role
from ..app import Controller
from ..jobs.templates import TemplateDetails
from ..jobs.views import job_view, named_results
from ..web.call import Call
from ..web.forms import read_form
from ..web.responses import file_response
from ..web.routes import Routes

routes = Routes()

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class TemplateQuery(Struct):
    project: str = "default"


class VersionQuery(TemplateQuery):
    version: Annotated[int, Meta(description="By default, the current version.")] = 0


@routes.add("GET", "/v1/templates", query=TemplateQuery)
async def list_templates(call: Call[Controller]) -> list[TemplateView]:
    """Lists the templates that the project's jobs can use: its own, and those that ship with Oakgall."""
    project = _permitted_project(call, "viewer", call.query(TemplateQuery))
    return list(call.controller.templates.available(project).values())


@routes.add("GET", "/v1/templates/{name}", query=TemplateQuery)
async def show_template(call: Call[Controller]) -> TemplateView:
    """Returns a template with its versions."""
    project = _permitted_project(call, "viewer", call.query(TemplateQuery))
    return call.controller.templates.find(project, call.path("name"))


@routes.add("GET", "/v1/templates/{name}/zip", query=VersionQuery, returns={"application/zip": bytes})
async def download_template(call: Call[Controller]) -> Response:
    """Returns the files of one version as a zip."""
    query, name = call.query(VersionQuery), call.path("name")
    files = call.controller.templates.files(_permitted_project(call, "viewer", query), name)
    if (file := files.get(query.version or max(files))) is None:
        raise Fault("not-found", f"'{name}' has no version {query.version}.", f"The current one is {max(files)}.")
    return await file_response(call, f"{name}.zip", Document((), name, file, facts={"media_type": "application/zip"}))


@routes.add(
    "PUT", "/v1/templates/{name}", query=TemplateQuery, body={"application/zip": bytes, "multipart/form-data": bytes}
)
async def add_template(call: Call[Controller]) -> TemplateView:
    """Adds a zip as the next version of a template, provided that the sample in it can be typeset.

    Send the zip as the request body, or as the field `file` of a form.
    """
    controller, name = call.controller, call.path("name")
    project = _permitted_project(call, "administrator", call.query(TemplateQuery))
    if not _NAME.fullmatch(name):
        remedy = "Use up to 64 ASCII letters, digits, '-', '_' and '.', and begin with a letter or digit."
        raise Fault("bad-parameter", f"'{name}' is not a valid name for a template.", remedy)
    file = await _store_zip(call)
    command = Command(SAMPLE_FLOW, None, [("project", project)], [Input(f"{name}.zip", file)])
    [job] = await controller.submission.submit([command], call.requester)
    if error := job_view(job).error:
        raise Fault(error.code, error.message, error.remedy, error.blame)
    if job.state != "succeeded":
        raise Fault("wrong-state", f"The job that typesets the sample is {job.state}.", "Add the template again.")
    # The zip is already safe on disk, because it was that job's input.
    [sample] = named_results(job).values()
    details = msgspec.convert(sample.facts, TemplateDetails)
    return await controller.templates.add(project, name, file, details, call.requester.name)


@routes.add("DELETE", "/v1/templates/{name}", query=TemplateQuery)
async def remove_template(call: Call[Controller]) -> None:
    """Removes a template with all its versions. Jobs that have already been accepted keep their version."""
    project, name = _permitted_project(call, "administrator", call.query(TemplateQuery)), call.path("name")
    # A job that uses the template may not be committed yet. Renewing the files protects them until it is.
    for file in call.controller.templates.files(project, name).values():
        await asyncio.to_thread(call.controller.store.renew, file)
    await call.controller.templates.remove(project, name)


def _permitted_project(call: Call[Controller], role: Role, query: TemplateQuery) -> str:
    if query.project == EVERY_PROJECT:
        raise Fault("not-found", "A template belongs to one project.", "Give that project's name instead of '*'.")
    return call.require(role, query.project)


async def _store_zip(call: Call[Controller]) -> Blob:
    if not call.media_type.startswith("multipart/"):
        return await asyncio.to_thread(call.controller.store.put, await call.body(MAX_TEMPLATE_BYTES))
    form = await read_form(call, lambda name: name == "file")
    if len(form.files) != 1:
        raise Fault("bad-request", "The form must have exactly one part named 'file'.", "Send the zip in it.")
    return form.files[0][1].file
