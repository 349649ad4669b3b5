"""The HTTP routes that look up and control jobs."""

from itertools import islice
from typing import Annotated, Any, get_args

from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.document import Document
from ...model.failure import Fault, suggest
from ...model.job import FINAL_STATES, ResultFile, State, public_id
from ...model.messages import Step
from ..app import Controller
from ..database import callbacks, history
from ..database.records import JobRecord
from ..jobs.views import parse_job_id, result_file
from ..web.call import Call
from ..web.forms import read_form
from ..web.responses import JOB, JOBS, file_response, job_response, jobs_response, json_response, zip_response
from ..web.routes import Routes

routes = Routes()

BeforeJob = Annotated[str, Meta(pattern="^[0-9a-f]{14}$", description="Give a job's id to list the jobs before it.")]


class JobListQuery(Struct):
    state: Annotated[str, Meta(description="One state, or several separated by commas.")] = ""
    flow: str = ""
    cmd_id: str = ""
    project: str = ""
    requester: str = ""
    before: BeforeJob = "f" * 14
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class PageQuery(Struct):
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 1000


class WaitQuery(Struct):
    wait: Annotated[
        float, Meta(ge=0, le=1e9, description="Seconds to wait for the job to end, pause or await review.")
    ] = 0


@routes.add("GET", "/v1/jobs", query=JobListQuery, returns=JOBS)
async def list_jobs(call: Call[Controller]) -> Response:
    """Lists jobs, newest first. If there may be more, the `Link` header points to the next page.

    Unless `cmd_id` is given, each job has only its first 100 files, findings and failed documents.
    """
    query = call.query(JobListQuery)
    wanted = {name: [value] for name in ("flow", "cmd_id", "project", "requester") if (value := getattr(query, name))}
    if query.state:
        wanted["state"] = [state.strip().lower() for state in query.state.split(",")]
        for state in wanted["state"]:
            if state not in get_args(State):
                raise Fault("bad-parameter", f"There is no state '{state}'.", suggest(state, get_args(State)))
    found = await call.controller.jobs.newest(call.requester, wanted, parse_job_id(query.before), query.limit)
    headers = call.link_to_next(before=public_id(found[-1].id)) if len(found) == query.limit else None
    return await jobs_response(call, found, 200, headers)


@routes.add("GET", "/v1/jobs/{id}", query=WaitQuery, returns=JOB)
async def get_job(call: Call[Controller]) -> Response:
    """Returns a job."""
    job = await call.controller.jobs.find(call.path("id"), call.requester, wait=call.query(WaitQuery).wait)
    return await job_response(call, job)


@routes.add("GET", "/v1/jobs/{id}/history")
async def get_history(call: Call[Controller]) -> list[Step]:
    """Lists every attempt at every task, with its stage, device and engine, and how long it waited and ran."""
    return await call.controller.database.read(history.steps, (await _job_to_view(call)).id)


@routes.add("GET", "/v1/jobs/{id}/files", returns={"application/zip": bytes})
async def get_files(call: Call[Controller]) -> Response:
    """Returns all of a job's results as a zip."""
    return await zip_response(call, f"{call.path('id')}.zip", await _final_results(call), {})


@routes.add("GET", "/v1/jobs/{id}/results", query=PageQuery, returns={"application/json": list[ResultFile]})
async def list_results(call: Call[Controller]) -> Response:
    """Lists a job's `files`, one page at a time. If there are more, the `Link` header points to the next page."""
    paging, results = call.query(PageQuery), await _final_results(call)
    end = paging.offset + paging.limit
    page = [result_file(call.path("id"), *each, call.prefix) for each in islice(results.items(), paging.offset, end)]
    return json_response(page, 200, call.link_to_next(offset=end) if end < len(results) else None)


@routes.add("GET", "/v1/jobs/{id}/files/{name:path}", returns={"*/*": bytes})
async def get_file(call: Call[Controller]) -> Response:
    """Returns one result."""
    name, document = await call.controller.jobs.results.find_one(call.path("id"), call.path("name"), call.requester)
    return await file_response(call, name, document)


@routes.add("POST", "/v1/jobs/{id}/cancel", returns=JOB)
async def cancel_job(call: Call[Controller]) -> Response:
    """Cancels a job at once, and kills the engines that are working on it."""
    return await job_response(call, await call.controller.control.cancel(await _job_to_control(call)))


@routes.add("POST", "/v1/jobs/{id}/pause", returns=JOB)
async def pause_job(call: Call[Controller]) -> Response:
    """Pauses a job. Its running tasks finish and their results are kept, but no new ones start."""
    return await job_response(call, await call.controller.control.pause(await _job_to_control(call)))


@routes.add("POST", "/v1/jobs/{id}/resume", returns=JOB)
async def resume_job(call: Call[Controller]) -> Response:
    """Resumes a paused job."""
    return await job_response(call, await call.controller.control.resume(await _job_to_control(call)))


@routes.add(
    "POST",
    "/v1/jobs/{id}/retry",
    body={"application/x-www-form-urlencoded": dict[str, str]},
    body_required=False,
    returns=JOB,
)
async def retry_job(call: Call[Controller]) -> Response:
    """Retries what a failed or cancelled job did not finish. A form may supply secrets, such as `password`."""
    job = await _job_to_control(call)
    form = await read_form(call, lambda _: False)
    return await job_response(call, await call.controller.control.retry(job, form.texts()))


@routes.add("GET", "/v1/jobs/{id}/callbacks")
async def get_callbacks(call: Call[Controller]) -> list[dict[str, Any]]:
    """Lists the callback deliveries of a job, with their attempts."""
    return await call.controller.database.read(callbacks.for_job, (await _job_to_view(call)).id)


@routes.add("POST", "/v1/jobs/{id}/callbacks/replay", returns=JOB)
async def replay_callbacks(call: Call[Controller]) -> Response:
    """Delivers a job's callbacks again."""
    job = await _job_to_control(call)
    await call.controller.control.replay_callbacks(job)
    return await job_response(call, job)


async def _job_to_view(call: Call[Controller]) -> JobRecord:
    return await call.controller.jobs.find(call.path("id"), call.requester)


async def _final_results(call: Call[Controller]) -> dict[str, Document]:
    job, results = await call.controller.jobs.results.find_all(call.path("id"), call.requester)
    if job.state not in FINAL_STATES:  # An empty response would be mistaken for the results.
        raise Fault("wrong-state", f"The job has not ended: its state is '{job.state}'.", "Wait until it ends.")
    return results


async def _job_to_control(call: Call[Controller]) -> JobRecord:
    return await call.controller.jobs.find(call.path("id"), call.requester, "submitter")
