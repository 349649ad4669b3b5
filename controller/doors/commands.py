"""The HTTP door for XML commands."""

from functools import partial
from typing import Annotated

from lxml import etree
from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.command import Command, Input
from ...model.failure import Fault
from ...model.job import FINAL_STATES, Job
from ..jobs.services import JobServices
from ..web.call import Call
from ..web.forms import read_form
from ..web.large_xml import run_parser
from ..web.responses import JOB, job_response, jobs_response
from ..web.routes import Routes
from .command_xml import XSD, parse_commands

routes = Routes()


class CommandForm(Struct):
    """Any other parts are the files that the command refers to."""

    command: Annotated[str, Meta(extra_json_schema={"format": "binary"})]


@routes.add(
    "POST",
    "/v1/commands",
    body={"application/xml": bytes, "multipart/form-data": CommandForm},
    returns=JOB | {"application/json": Job | list[Job]},
)
async def submit_commands(call: Call[JobServices]) -> Response:
    """Submits a `<Command>` or `<Commands>`.

    Send the XML as the request body, or as the part `command` of a form whose other parts are its files.
    """
    root, commands = await _read_commands(call)
    admitted = await call.controller.submission.admit(commands, call.requester)
    jobs = await call.controller.submission.accept_and_wait(admitted)
    namespace = root.namespace or ""
    if root.localname == "Command":
        return await job_response(call, jobs[0], sync=admitted[0].options.mode == "sync", namespace=namespace)
    status = 200 if all(job.state in FINAL_STATES for job in jobs) else 202
    return await jobs_response(call, jobs, status, namespace=namespace)


@routes.add("GET", "/v1/command.xsd", returns={"application/xml": bytes})
async def command_schema(call: Call[JobServices]) -> Response:
    """Returns the XML schema of commands and results."""
    return Response(XSD, media_type="application/xml")


async def _read_commands(call: Call[JobServices]) -> tuple[etree.QName, list[Command]]:
    parts: dict[str, Input] = {}
    if call.media_type.startswith("multipart/"):
        form = await read_form(call, lambda name: name != "command")
        parts = dict(form.files)
        if len(form.fields) != 1 or len(parts) < len(form.files):
            message = "The form must have exactly one part named 'command', and no two parts with the same name."
            raise Fault("bad-request", message, "Rename the parts.")
        [(headers, data)] = form.fields
        charset = headers.charset
    else:
        data, charset = await call.command_body(), call.media_parameter("charset")
    return await run_parser(partial(parse_commands, data, parts, call.controller.store, call.limits, charset), data)
