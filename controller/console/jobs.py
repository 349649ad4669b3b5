"""The pages that list jobs, and that show one job with its timeline and previews."""

import time
from functools import partial
from itertools import islice
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct
from msgspec.structs import replace
from starlette.responses import Response

from ...model.document import Document
from ...model.failure import Fault
from ...model.job import State, public_id
from ...model.messages import Step
from ..api.jobs import BeforeJob
from ..app import Controller
from ..database import history
from ..database.records import JobRecord
from ..jobs.offload import on_thread_if_large, size_of_jobs
from ..jobs.transient import run_transient_job
from ..jobs.views import job_view, parse_job_id
from ..web.call import Call
from ..web.responses import file_response
from .drawings import timeline
from .rendering import Pages, project_of, render
from .search import search

routes = Pages()

_ROWS = 50
_PREVIEWS = 12
_PICTURES = ("image/jpeg", "image/png", "image/webp")


class JobsQuery(Struct):
    project: str = ""
    q: Annotated[str, Meta(max_length=500)] = ""
    state: State | None = None
    flow: str = ""
    before: BeforeJob = "f" * 14


class JobQuery(Struct):
    project: str = ""
    skip: Annotated[int, Meta(ge=0, le=10**9)] = 0
    """How many pages come before the first preview."""


class PreviewQuery(Struct):
    page: Annotated[int, Meta(ge=1)] = 1
    size: Literal["small", "large"] = "small"


@routes.page("/console/jobs")
async def list_jobs(call: Call[Controller]) -> Response:
    query = call.query(JobsQuery)
    found, older = await _find(call, query)
    return render(
        call,
        "jobs.html",
        jobs=[(job_view(job), job.command.documents) for job in found],
        query=query,
        older=older and f"?{call.request.url.include_query_params(before=public_id(older)).query}",
        states=get_args(State),
        flows=call.controller.topology.commands,
    )


async def _find(call: Call[Controller], query: JobsQuery) -> tuple[list[JobRecord], int]:
    """Returns one page of jobs, and the `before` of the next page, which is zero if there is none."""
    controller, before = call.controller, parse_job_id(query.before)
    columns = {"project": project_of(call), "state": query.state, "flow": query.flow}
    wanted = {name: value for name, value in columns.items() if value}
    if text := query.q.strip():
        ids, older = await controller.database.read(search, text, wanted, before, _ROWS)
        return (await controller.jobs.by_ids(ids, brief=True))[::-1], older
    choices = {name: [value] for name, value in wanted.items()}
    found = await controller.jobs.newest(call.requester, choices, before, _ROWS)
    return found, found[-1].id if len(found) == _ROWS else 0


@routes.page("/console/jobs/{id}")
async def show_job(call: Call[Controller]) -> Response:
    record, results = await call.controller.jobs.results.find_all(call.path("id"), call.requester)
    steps = await call.controller.database.read(history.steps, record.id)
    return await on_thread_if_large(
        len(steps) + size_of_jobs([record]), partial(_job_page, call, record, results, steps)
    )


def _job_page(call: Call[Controller], record: JobRecord, results: dict[str, Document], steps: list[Step]) -> Response:
    skip = call.query(JobQuery).skip
    began, ended = record.id / 1e6, record.ended or time.time()
    pages = ((name, page) for name, each in results.items() for page in _pages(each))
    previews = list(islice(pages, skip, skip + _PREVIEWS + 1))
    signature = call.controller.topology.commands.get(record.flow)
    return render(
        call,
        "job.html",
        record.project,
        job=job_view(record),
        command=record.command,
        secrets=[name for name, each in signature.parameters.items() if each.secret] if signature else [],
        seconds=ended - began,
        tracks=timeline(steps, began, ended),
        failed_attempts=[step for step in steps if step.error][-20:],
        previews=previews[:_PREVIEWS],
        earlier=max(0, skip - _PREVIEWS) if skip else None,
        later=skip + _PREVIEWS if len(previews) > _PREVIEWS else None,
    )


@routes.add("GET", "/console/jobs/{id}/previews/{name:path}", query=PreviewQuery, returns={"image/*": bytes})
async def preview(call: Call[Controller]) -> Response:
    """Returns one page of a result as a picture."""
    job, results = await call.controller.jobs.results.find_all(call.path("id"), call.requester)
    document, query = results.get(call.path("name")), call.query(PreviewQuery)
    if not (document and query.page in _pages(document)):
        raise Fault("not-found", "The job has no such page to show.", "Reload the job's page.")
    if document.media_type not in _PICTURES:
        page = replace(document, pages=(query.page, query.page), annexes={})
        width = 360 if query.size == "small" else 1400
        document = await run_transient_job(call.controller, job.project, "render-page", page, {"width": width})
    headers = {"Cache-Control": "private, max-age=600", "Content-Disposition": "inline"}
    return await file_response(call, document.name, document, headers)


def _pages(document: Document) -> range:
    if document.media_type == "application/pdf":
        return document.page_numbers or range(1, 2)
    return range(1, 2 if document.media_type in _PICTURES else 1)
