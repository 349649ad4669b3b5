"""The HTTP routes that manage a project's templates."""

import asyncio
import re

import msgspec
from msgspec import Struct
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
from ..web.responses import file_response, json_response
from ..web.routes import Routes

routes = Routes()

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_VIEW = {"application/json": TemplateView}


class InProject(Struct):
    project: str = "default"


class OneVersion(InProject):
    version: int = 0
    """By default the current one."""


@routes.add("GET", "/v1/templates", query=InProject, returns={"application/json": list[TemplateView]})
async def list_templates(call: Call[Controller]) -> Response:
    """The templates that the project's jobs can use: its own, and the shipped ones."""
    project = _permitted(call, "viewer", call.query(InProject))
    return json_response(list(call.controller.templates.available(project).values()))


@routes.add("GET", "/v1/templates/{name}", query=InProject, returns=_VIEW)
async def show_template(call: Call[Controller]) -> Response:
    """A template with its versions."""
    project = _permitted(call, "viewer", call.query(InProject))
    return json_response(call.controller.templates.find(project, call.path("name")))


@routes.add("GET", "/v1/templates/{name}/zip", query=OneVersion, returns={"application/zip": bytes})
async def download_template(call: Call[Controller]) -> Response:
    """The files of one version."""
    query, name = call.query(OneVersion), call.path("name")
    files = call.controller.templates.files(_permitted(call, "viewer", query), name)
    if (file := files.get(query.version or max(files))) is None:
        raise Fault("not-found", f"'{name}' has no version {query.version}.", f"The current one is {max(files)}.")
    return await file_response(call, f"{name}.zip", Document((), name, file, facts={"media_type": "application/zip"}))


@routes.add(
    "PUT",
    "/v1/templates/{name}",
    query=InProject,
    body={"application/zip": bytes, "multipart/form-data": bytes},
    returns=_VIEW,
)
async def add_template(call: Call[Controller]) -> Response:
    """Typeset the sample in a template's zip and, if that succeeds, make the zip the next version.

    The zip is the body, or the form's `file`.
    """
    controller, name = call.controller, call.path("name")
    project = _permitted(call, "administrator", call.query(InProject))
    if not _NAME.fullmatch(name):
        raise Fault("bad-parameter", f"'{name}' is no name for a template.", "Use up to 64 of A-Z, a-z, 0-9, - _ and .")
    file = await _receive(call)
    proof = Command(SAMPLE_FLOW, None, [("project", project)], [Input(f"{name}.zip", file)])
    [job] = await controller.jobs.submit([proof], call.requester)
    if error := job_view(job).error:
        raise Fault(error.code, error.message, error.remedy, error.blame)
    if job.state != "succeeded":
        raise Fault("wrong-state", f"The job that typesets the sample is {job.state}.", "Add the template again.")
    # The zip is synced, as the input of that job.
    [sample] = named_results(job).values()
    details = msgspec.convert(sample.facts, TemplateDetails)
    return json_response(await controller.templates.add(project, name, file, details, call.requester.name))


@routes.add("DELETE", "/v1/templates/{name}", query=InProject)
async def remove_template(call: Call[Controller]) -> Response:
    """Remove a template with all its versions. Jobs that were accepted before keep theirs."""
    project, name = _permitted(call, "administrator", call.query(InProject)), call.path("name")
    # A job may be pinned to it that is not recorded yet, and a renewed file is spared until it is.
    for file in call.controller.templates.files(project, name).values():
        await asyncio.to_thread(call.controller.store.renew, file)
    await call.controller.templates.remove(project, name)
    return Response(status_code=204)


def _permitted(call: Call[Controller], role: Role, query: InProject) -> str:
    if query.project == EVERY_PROJECT:
        raise Fault("not-found", "A template belongs to one project.", "Name it.")
    call.controller.access.require(call.requester, role, query.project)
    return query.project


async def _receive(call: Call[Controller]) -> Blob:
    if not call.media_type.startswith("multipart/"):
        return await asyncio.to_thread(call.controller.store.put, await call.body(MAX_TEMPLATE_BYTES))
    form = await read_form(call, lambda name: name == "file")
    if len(form.files) != 1:
        raise Fault("bad-request", "The form needs one part 'file'.", "Send the template's zip in it.")
    return form.files[0][1].file
