"""The HTTP doors that take commands: as XML, or as a form."""

import asyncio
from typing import Annotated

from lxml import etree
from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.command import Command, Input, JobParams
from ...model.failure import Failure, Fault
from ...model.job import ENDED, Job
from ..views import public_id, results_of, view
from .answers import JOB, file_response, job_response, jobs_response, zip_response
from .command_xml import XSD, parse_commands
from .forms import read_form
from .routes import Call, Routes, problem

routes = Routes()

_ON_THE_LOOP = 1 << 16
_File = Annotated[str, Meta(extra_json_schema={"format": "binary"})]


class CommandForm(Struct):
    """Further parts are the files that the command refers to."""

    command: _File


class FlowForm(JobParams, frozen=True, forbid_unknown_fields=False):
    """Further fields are the flow's own parameters, which /v1/flows lists."""

    file: tuple[_File, ...] = ()
    asset: tuple[_File, ...] = ()
    cmd_id: str = ""


@routes.add(
    "POST",
    "/v1/commands",
    takes={"application/xml": bytes, "multipart/form-data": CommandForm},
    gives=JOB | {"application/json": Job | list[Job]},
)
async def submit_commands(call: Call) -> Response:
    """Submit `<Command>` or `<Commands>`: as the body, or in the part `command` beside the files that it refers to."""
    controller, limits = call.controller, call.controller.topology.declared.limits
    parts: dict[str, Input] = {}
    if call.request.headers.get("content-type", "").lower().startswith("multipart/"):
        form = await read_form(call, lambda name: name != "command")
        parts = dict(form.files)
        if len(form.fields) != 1 or len(parts) < len(form.files):
            raise Fault("bad-request", "The request needs one part 'command', and no name twice.", "Rename the parts.")
        data = form.fields[0][1]
    else:
        data = await call.body(limits.command_bytes, "'command-bytes' ")
    if len(data) <= _ON_THE_LOOP:
        root, commands = parse_commands(data, parts, controller.store, limits)
    else:
        root, commands = await asyncio.to_thread(parse_commands, data, parts, controller.store, limits)
    name = etree.QName(root)
    del root, data
    jobs = await controller.jobs.submit(commands, call.requester)
    if name.localname == "Command":
        return job_response(call, jobs[0], _is_sync(commands[0]), name.namespace or "")
    status = 200 if all(job.state in ENDED for job in jobs) else 202
    return await jobs_response(call, jobs, status, namespace=name.namespace or "")


@routes.add("POST", "/v1/flows/{flow}", takes={"multipart/form-data": FlowForm}, gives={**JOB, "*/*": bytes})
async def submit_form(call: Call) -> Response:
    """Run a flow on the form's `file`s, with its `asset`s, `cmd_id` and parameters.

    A sync call answers with the result, or a zip of several; or with the job, when JSON or XML is asked for.
    """
    form = await read_form(call, lambda name: name.lower() in ("file", "asset"))
    command = Command(call.path("flow"))
    for name, text in (*call.request.query_params.multi_items(), *form.texts()):
        if name.lower().replace("_", "").replace("-", "") == "cmdid":
            command.cmd_id = text.strip() or None
        else:
            command.params.append((name, text))
    command.inputs = [Input(file.name, file.file, asset=part.lower() == "asset") for part, file in form.files]
    [job] = await call.controller.jobs.submit([command], call.requester)
    results, sync = results_of(job), _is_sync(command)
    wants_job = call.accepts("json") or (call.accepts("xml") and not call.accepts("text/html"))
    if wants_job or not (sync and results and job.state == "succeeded"):
        if job.state == "cancelled" and sync and not wants_job:  # A 200 would be taken for the result.
            return problem(Failure("wrong-state", f"The job {public_id(job.id)} was cancelled."))
        return job_response(call, job, sync)
    headers = {"Oakgall-Job": public_id(job.id)}
    if codes := sorted({finding.code for finding in view(job).findings}):
        headers["Oakgall-Findings"] = ", ".join(codes)
    if len(results) == 1:
        return await file_response(call, *results.popitem(), headers)
    return await zip_response(call, f"{public_id(job.id)}.zip", results, headers)


@routes.add("GET", "/v1/command.xsd", gives={"application/xml": bytes})
async def command_schema(call: Call) -> Response:
    """The schema of commands and results."""
    return Response(XSD, media_type="application/xml")


def _is_sync(command: Command) -> bool:
    return ("mode", "async") not in ((name.strip().lower(), text.strip().lower()) for name, text in command.params)
