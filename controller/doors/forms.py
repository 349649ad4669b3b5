"""The HTTP door for forms, which answers a sync call with the result itself."""

from functools import partial
from typing import Annotated

from msgspec import Meta
from starlette.responses import Response

from ...model.command import Command, Input, JobParams
from ...model.failure import Failure
from ...model.job import public_id
from ..database.records import JobRecord
from ..jobs.offload import on_thread_if_large, size_of_jobs
from ..jobs.services import JobServices
from ..jobs.views import named_results
from ..web.call import Call
from ..web.forms import read_form
from ..web.problems import problem_response
from ..web.responses import JOB, file_response, job_response, zip_response
from ..web.routes import Routes

routes = Routes()

_Files = tuple[Annotated[str, Meta(extra_json_schema={"format": "binary"})], ...]


class FlowForm(JobParams, frozen=True, forbid_unknown_fields=False):
    """Any other fields are the flow's own parameters, which /v1/flows lists."""

    file: _Files = ()
    asset: _Files = ()
    cmd_id: str = ""


@routes.add(
    "POST",
    "/v1/flows/{flow}",
    body={"multipart/form-data": FlowForm},
    body_required=False,
    returns={**JOB, "*/*": bytes},
)
async def submit_form(call: Call[JobServices]) -> Response:
    """Runs a flow on the files of a form.

    A sync call returns the result, or a zip if there are several. If `Accept` prefers JSON or XML, it returns the job.
    """
    [admitted] = await call.controller.submission.admit([await _read_command(call)], call.requester)
    [job] = await call.controller.submission.accept_and_wait([admitted])
    sync = admitted.options.mode == "sync"
    if sync and not call.accept.accepts_only_job:
        if job.state == "succeeded":
            return await _succeeded_response(call, job)
        if job.state == "cancelled" and not call.accept.prefers_job_to("application/octet-stream"):
            # With the status 200, the caller would mistake the job for its result.
            return problem_response(Failure("wrong-state", f"The job {public_id(job.id)} was cancelled."))
    return await job_response(call, job, sync=sync)


async def _read_command(call: Call[JobServices]) -> Command:
    form = await read_form(call, lambda name: name.lower() in ("file", "asset"))
    command = Command(call.path("flow"))
    for name, text in (*call.query_pairs(), *form.texts()):
        if name.strip().lower() in ("cmd_id", "cmd-id", "cmdid"):
            command.cmd_id = text.strip() or None
        else:
            command.params.append((name, text))
    command.inputs = [Input(file.name, file.file, asset=part.lower() == "asset") for part, file in form.files]
    return command


async def _succeeded_response(call: Call[JobServices], job: JobRecord) -> Response:
    """Returns the only result or a zip of several, or the job if it has no result or the caller prefers the job."""
    results = await on_thread_if_large(size_of_jobs([job]), partial(named_results, job))
    first = next(iter(results.values()), None)
    if not first or call.accept.prefers_job_to("application/zip" if len(results) > 1 else first.media_type):
        return await job_response(call, job)
    headers = {"Oakgall-Job": public_id(job.id)}
    if codes := {finding.code for document in results.values() for finding in document.findings}:
        headers["Oakgall-Findings"] = ", ".join(sorted(codes))
    if len(results) > 1:
        return await zip_response(call, f"{public_id(job.id)}.zip", results, headers)
    return await file_response(call, *results.popitem(), headers)
