"""Runs transient jobs: quick jobs that serve one HTTP request, such as asking a source for an object's version.

Such a job is admitted, loaded and scheduled like any other, but it is never written to the task database. It therefore
costs no commit and appears in no list of jobs. If the controller crashes, the job is lost together with its request.
"""

import asyncio

from ...model.document import Document, Value, referenced_files
from ...model.failure import Fault
from ...model.messages import Finish
from .catalogue import TRANSIENT_FLOWS
from .services import JobServices

_CHECK_INTERVAL = 1
"""The seconds between checks that a device for the job is still connected."""


async def run_transient_job(
    services: JobServices, project: str, flow: str, document: Document, params: dict[str, Value]
) -> Document:
    """Returns the job's one result, or raises its failure. Unlike other jobs, it does not wait for an absent device."""
    root, [stage] = services.root, TRANSIENT_FLOWS[flow].stages
    job, reply = services.admission.admit_transient(project, flow, document, params), asyncio.Future[Finish]()
    root.backlog.add_transient(job, reply)
    try:
        while not reply.done() and root.can_run(stage.run):
            await asyncio.wait([reply], timeout=_CHECK_INTERVAL)
    finally:
        if not reply.done():
            root.withdraw([job.id], graceful=True)
        root.release(job)
    finish = reply.result() if reply.done() else Finish(job.id)
    if failure := finish.failure or (finish.documents[0].failure if finish.documents else None):
        raise Fault.from_failure(failure)
    if not finish.documents:
        raise Fault("no-device", f"No device is ready for '{stage.run}'.", "Try again shortly.", "passing")
    for file in referenced_files(finish.documents):  # The request keeps these files from collection from here on.
        root.store.holds.add(file)
    return finish.documents[0]
