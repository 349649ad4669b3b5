"""The HTTP routes for looking jobs up and steering them."""

from itertools import islice
from typing import Annotated, Any, get_args

from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.document import Document
from ...model.failure import Fault, suggest
from ...model.job import FINAL_STATES, ResultFile, State
from ...model.messages import Step
from ..database import callbacks, jobs
from ..database.records import JobRecord
from ..jobs.views import private_id, public_id, result_file
from ..web.forms import read_form
from ..web.routes import Call, Routes, json_response
from .answers import JOB, JOBS, file_response, job_response, jobs_response, zip_response

routes = Routes()


class Listing(Struct):
    state: Annotated[str, Meta(description="One state, or several with commas between them.")] = ""
    flow: str = ""
    cmd_id: str = ""
    project: str = ""
    requester: str = ""
    before: Annotated[str, Meta(pattern="^[0-9a-f]{14}$", description="A job's id: list those before it.")] = "f" * 14
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class Paging(Struct):
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 1000


class Waiting(Struct):
    wait: Annotated[
        float, Meta(ge=0, le=1e9, description="Seconds to wait for the job to end, pause or await review.")
    ] = 0


@routes.add("GET", "/v1/jobs", query=Listing, gives=JOBS)
async def list_jobs(call: Call) -> Response:
    """List jobs, newest first. While there may be more, the header `Link` has the next page.

    Unless `cmd_id` is given, each job has only its first 100 files, findings and failed documents.
    """
    listing = call.query(Listing)
    wanted = {name: [value] for name in ("flow", "cmd_id", "project", "requester") if (value := getattr(listing, name))}
    if listing.state:
        wanted["state"] = [state.strip().lower() for state in listing.state.split(",")]
        for state in wanted["state"]:
            if state not in get_args(State):
                raise Fault("bad-parameter", f"There is no state '{state}'.", suggest(state, get_args(State)))
    found = await call.controller.jobs.newest(call.requester, wanted, private_id(listing.before), listing.limit)
    headers = call.link_to_next(before=public_id(found[-1].id)) if len(found) == listing.limit else None
    return await jobs_response(call, found, 200, headers)


@routes.add("GET", "/v1/jobs/{id}", query=Waiting, gives=JOB)
async def get_job(call: Call) -> Response:
    """Look a job up: 200 if it has ended, 202 if it goes on."""
    job = await call.controller.jobs.find(call.path("id"), call.requester, wait=call.query(Waiting).wait)
    return await job_response(call, job)


@routes.add("GET", "/v1/jobs/{id}/history", gives={"application/json": list[Step]})
async def get_history(call: Call) -> Response:
    """Every attempt at every task: its stage, device and engine, and how long it waited and ran."""
    return json_response(await call.controller.database.read(jobs.steps, (await viewed_job(call)).id))


@routes.add("GET", "/v1/jobs/{id}/files", gives={"application/zip": bytes})
async def get_files(call: Call) -> Response:
    """All results, as a zip."""
    return await zip_response(call, f"{call.path('id')}.zip", await _results(call), {})


@routes.add("GET", "/v1/jobs/{id}/results", query=Paging, gives={"application/json": list[ResultFile]})
async def list_results(call: Call) -> Response:
    """The job's `files`, a page at a time. While there are more, the header `Link` has the next page."""
    paging, results = call.query(Paging), await _results(call)
    end = paging.offset + paging.limit
    page = [result_file(call.path("id"), *each, call.prefix) for each in islice(results.items(), paging.offset, end)]
    return json_response(page, 200, call.link_to_next(offset=end) if end < len(results) else None)


@routes.add("GET", "/v1/jobs/{id}/files/{name:path}", gives={"*/*": bytes})
async def get_file(call: Call) -> Response:
    """One result."""
    name, document = await call.controller.jobs.results.one(call.path("id"), call.path("name"), call.requester)
    return await file_response(call, name, document)


@routes.add("POST", "/v1/jobs/{id}/cancel", gives=JOB)
async def cancel_job(call: Call) -> Response:
    """End a job now. Engines that work on it are killed."""
    return await job_response(call, await call.controller.jobs.cancel(await _steered_job(call)))


@routes.add("POST", "/v1/jobs/{id}/pause", gives=JOB)
async def pause_job(call: Call) -> Response:
    """Start no more of a job's tasks. Those that run finish and are kept."""
    return await job_response(call, await call.controller.jobs.pause(await _steered_job(call)))


@routes.add("POST", "/v1/jobs/{id}/resume", gives=JOB)
async def resume_job(call: Call) -> Response:
    """Have a paused job go on."""
    return await job_response(call, await call.controller.jobs.resume(await _steered_job(call)))


@routes.add(
    "POST",
    "/v1/jobs/{id}/retry",
    takes={"application/x-www-form-urlencoded": dict[str, str]},
    needs_body=False,
    gives=JOB,
)
async def retry_job(call: Call) -> Response:
    """Redo what a failed or cancelled job did not finish. A form may supply secret parameters, such as `password`."""
    job = await _steered_job(call)
    form = await read_form(call, lambda _: False)
    return await job_response(call, await call.controller.jobs.retry(job, form.texts()))


@routes.add("GET", "/v1/jobs/{id}/callbacks", gives={"application/json": list[dict[str, Any]]})
async def get_callbacks(call: Call) -> Response:
    """How the announcement of each of the job's endings has fared."""
    return json_response(await call.controller.database.read(callbacks.of_job, (await viewed_job(call)).id))


@routes.add("POST", "/v1/jobs/{id}/callbacks/replay", gives=JOB)
async def replay_callbacks(call: Call) -> Response:
    """Announce the job's endings again."""
    job = await _steered_job(call)
    await call.controller.jobs.replay_callbacks(job)
    return await job_response(call, job)


async def viewed_job(call: Call) -> JobRecord:
    return await call.controller.jobs.find(call.path("id"), call.requester)


async def _results(call: Call) -> dict[str, Document]:
    job, results = await call.controller.jobs.results.of(call.path("id"), call.requester)
    if job.state not in FINAL_STATES:  # An empty answer would be taken for the results.
        raise Fault("wrong-state", f"The job has not ended: its state is '{job.state}'.", "Wait for it.")
    return results


async def _steered_job(call: Call) -> JobRecord:
    return await call.controller.jobs.find(call.path("id"), call.requester, "submitter")
