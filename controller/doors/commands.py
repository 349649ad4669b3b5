"""The HTTP doors that take commands: as XML, or as a form."""

from functools import partial
from typing import Annotated

from lxml import etree
from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.command import Command, Input, JobParams
from ...model.failure import Failure, Fault
from ...model.job import FINAL_STATES, Job, public_id
from ..api.answers import JOB, file_response, job_response, jobs_response, zip_response
from ..database.records import JobRecord
from ..jobs.offload import on_thread_if_large, size_of_jobs
from ..jobs.views import results_of
from ..web.forms import read_form
from ..web.large_xml import run_parser
from ..web.problems import problem
from ..web.routes import Call, Routes
from .command_xml import XSD, parse_commands

routes = Routes()

_ANY_FILE = "application/octet-stream"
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
    root, commands = await _read_commands(call)
    admitted = await call.controller.jobs.admit(commands, call.requester)
    jobs = await call.controller.jobs.accept_and_wait(admitted)
    namespace = root.namespace or ""
    if root.localname == "Command":
        return await job_response(call, jobs[0], awaited=admitted[0].options.mode == "sync", namespace=namespace)
    status = 200 if all(job.state in FINAL_STATES for job in jobs) else 202
    return await jobs_response(call, jobs, status, namespace=namespace)


@routes.add(
    "POST", "/v1/flows/{flow}", takes={"multipart/form-data": FlowForm}, needs_body=False, gives={**JOB, "*/*": bytes}
)
async def submit_form(call: Call) -> Response:
    """Run a flow on the form's `file`s, with its `asset`s, `cmd_id` and parameters.

    A sync call answers with the result, or a zip of several; or with the job, if `Accept` prefers JSON or XML.
    """
    [admitted] = await call.controller.jobs.admit([await _read_form_command(call)], call.requester)
    [job] = await call.controller.jobs.accept_and_wait([admitted])
    sync = admitted.options.mode == "sync"
    if sync and not call.accept.takes_only_a_job:
        if job.state == "cancelled" and not call.accept.prefers_job_to(_ANY_FILE):  # A 200 would pass for the result.
            return problem(Failure("wrong-state", f"The job {public_id(job.id)} was cancelled."))
        if job.state == "succeeded" and (response := await _results_response(call, job)):
            return response
    return await job_response(call, job, awaited=sync)


@routes.add("GET", "/v1/command.xsd", gives={"application/xml": bytes})
async def command_schema(call: Call) -> Response:
    """The schema of commands and results."""
    return Response(XSD, media_type="application/xml")


async def _read_commands(call: Call) -> tuple[etree.QName, list[Command]]:
    parts: dict[str, Input] = {}
    if call.media_type.startswith("multipart/"):
        form = await read_form(call, lambda name: name != "command")
        parts = dict(form.files)
        if len(form.fields) != 1 or len(parts) < len(form.files):
            raise Fault("bad-request", "The request needs one part 'command', and no name twice.", "Rename the parts.")
        [(label, data)] = form.fields
        charset = label.charset
    else:
        data, charset = await call.command_body(), call.media_parameter("charset")
    return await run_parser(partial(parse_commands, data, parts, call.controller.store, call.limits, charset), data)


async def _read_form_command(call: Call) -> Command:
    form = await read_form(call, lambda name: name.lower() in ("file", "asset"))
    command = Command(call.path("flow"))
    for name, text in (*call.query_pairs(), *form.texts()):
        if name.strip().lower() in ("cmd_id", "cmd-id", "cmdid"):
            command.cmd_id = text.strip() or None
        else:
            command.params.append((name, text))
    command.inputs = [Input(file.name, file.file, asset=part.lower() == "asset") for part, file in form.files]
    return command


async def _results_response(call: Call, job: JobRecord) -> Response | None:
    """The one result, or a zip of several. None if there is no result, or if the caller would rather have the job."""
    results = await on_thread_if_large(size_of_jobs([job]), partial(results_of, job))
    headers = {"Oakgall-Job": public_id(job.id)}
    first = next(iter(results.values()), None)
    if not first or call.accept.prefers_job_to("application/zip" if len(results) > 1 else first.media_type):
        return None
    if codes := {finding.code for document in results.values() for finding in document.findings}:
        headers["Oakgall-Findings"] = ", ".join(sorted(codes))
    if len(results) > 1:
        return await zip_response(call, f"{public_id(job.id)}.zip", results, headers)
    return await file_response(call, *results.popitem(), headers)
