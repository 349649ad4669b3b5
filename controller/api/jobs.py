"""The HTTP routes for looking jobs up and steering them."""

from itertools import islice
from typing import Annotated, Any, get_args

from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.document import Document
from ...model.failure import Fault, suggest
from ...model.job import FINAL_STATES, ResultFile, State, public_id
from ...model.messages import Step
from ..app import Controller
from ..database import callbacks, jobs
from ..database.records import JobRecord
from ..jobs.views import parse_job_id, result_file
from ..web.call import Call
from ..web.forms import read_form
from ..web.responses import JOB, JOBS, file_response, job_response, jobs_response, json_response, zip_response
from ..web.routes import Routes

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


@routes.add("GET", "/v1/jobs", query=Listing, returns=JOBS)
async def list_jobs(call: Call[Controller]) -> Response:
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
    found = await call.controller.jobs.newest(call.requester, wanted, parse_job_id(listing.before), listing.limit)
    headers = call.link_to_next(before=public_id(found[-1].id)) if len(found) == listing.limit else None
    return await jobs_response(call, found, 200, headers)


@routes.add("GET", "/v1/jobs/{id}", query=Waiting, returns=JOB)
async def get_job(call: Call[Controller]) -> Response:
    """Look a job up: 200 if it has ended, 202 if it goes on."""
    job = await call.controller.jobs.find(call.path("id"), call.requester, wait=call.query(Waiting).wait)
    return await job_response(call, job)


@routes.add("GET", "/v1/jobs/{id}/history", returns={"application/json": list[Step]})
async def get_history(call: Call[Controller]) -> Response:
    """Every attempt at every task: its stage, device and engine, and how long it waited and ran."""
    return json_response(await call.controller.database.read(jobs.steps, (await viewed_job(call)).id))


@routes.add("GET", "/v1/jobs/{id}/files", returns={"application/zip": bytes})
async def get_files(call: Call[Controller]) -> Response:
    """All results, as a zip."""
    return await zip_response(call, f"{call.path('id')}.zip", await _results(call), {})


@routes.add("GET", "/v1/jobs/{id}/results", query=Paging, returns={"application/json": list[ResultFile]})
async def list_results(call: Call[Controller]) -> Response:
    """The job's `files`, a page at a time. While there are more, the header `Link` has the next page."""
    paging, results = call.query(Paging), await _results(call)
    end = paging.offset + paging.limit
    page = [result_file(call.path("id"), *each, call.prefix) for each in islice(results.items(), paging.offset, end)]
    return json_response(page, 200, call.link_to_next(offset=end) if end < len(results) else None)


@routes.add("GET", "/v1/jobs/{id}/files/{name:path}", returns={"*/*": bytes})
async def get_file(call: Call[Controller]) -> Response:
    """One result."""
    name, document = await call.controller.jobs.results.find_one(call.path("id"), call.path("name"), call.requester)
    return await file_response(call, name, document)


@routes.add("POST", "/v1/jobs/{id}/cancel", returns=JOB)
async def cancel_job(call: Call[Controller]) -> Response:
    """End a job now. Engines that work on it are killed."""
    return await job_response(call, await call.controller.jobs.cancel(await _steered_job(call)))


@routes.add("POST", "/v1/jobs/{id}/pause", returns=JOB)
async def pause_job(call: Call[Controller]) -> Response:
    """Start no more of a job's tasks. Those that run finish and are kept."""
    return await job_response(call, await call.controller.jobs.pause(await _steered_job(call)))


@routes.add("POST", "/v1/jobs/{id}/resume", returns=JOB)
async def resume_job(call: Call[Controller]) -> Response:
    """Have a paused job go on."""
    return await job_response(call, await call.controller.jobs.resume(await _steered_job(call)))


@routes.add(
    "POST",
    "/v1/jobs/{id}/retry",
    body={"application/x-www-form-urlencoded": dict[str, str]},
    body_required=False,
    returns=JOB,
)
async def retry_job(call: Call[Controller]) -> Response:
    """Redo what a failed or cancelled job did not finish. A form may supply secret parameters, such as `password`."""
    job = await _steered_job(call)
    form = await read_form(call, lambda _: False)
    return await job_response(call, await call.controller.jobs.retry(job, form.texts()))


@routes.add("GET", "/v1/jobs/{id}/callbacks", returns={"application/json": list[dict[str, Any]]})
async def get_callbacks(call: Call[Controller]) -> Response:
    """How the announcement of each of the job's endings has fared."""
    return json_response(await call.controller.database.read(callbacks.for_job, (await viewed_job(call)).id))


@routes.add("POST", "/v1/jobs/{id}/callbacks/replay", returns=JOB)
async def replay_callbacks(call: Call[Controller]) -> Response:
    """Announce the job's endings again."""
    job = await _steered_job(call)
    await call.controller.jobs.replay_callbacks(job)
    return await job_response(call, job)


async def viewed_job(call: Call[Controller]) -> JobRecord:
    return await call.controller.jobs.find(call.path("id"), call.requester)


async def _results(call: Call[Controller]) -> dict[str, Document]:
    job, results = await call.controller.jobs.results.find_all(call.path("id"), call.requester)
    if job.state not in FINAL_STATES:  # An empty answer would be taken for the results.
        raise Fault("wrong-state", f"The job has not ended: its state is '{job.state}'.", "Wait for it.")
    return results


async def _steered_job(call: Call[Controller]) -> JobRecord:
    return await call.controller.jobs.find(call.path("id"), call.requester, "submitter")
