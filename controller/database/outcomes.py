"""Stores the documents of a large outcome in pages, because no other thread runs while one JSON value is decoded.

An outcome is large if it has a summary.
"""

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from ...model.document import Document
from . import bulk
from .records import JobOutcome, JobRecord
from .rows import batches, to_json
from .tables import outcome_pages

_PAGE_SIZE = 1000
_decode = msgspec.json.Decoder(list[Document]).decode
_pages = outcome_pages.c


def without_pages(outcome: JobOutcome | None) -> JobOutcome | None:
    """Returns the part of an outcome that is stored in the job's own row."""
    return replace(outcome, documents=[]) if outcome and outcome.summary else outcome


def write_pages(connection: Connection, job: JobRecord) -> None:
    if job.outcome and job.outcome.summary:
        for page, documents in enumerate(batches(job.outcome.documents, _PAGE_SIZE)):
            row = {"job": job.id, "page": page, "documents": to_json(documents)}
            bulk.insert_missing(connection, outcome_pages, [row])


def read_pages(connection: Connection, job: JobRecord) -> None:
    """Adds the documents to a job that was read from its row."""
    if job.outcome and job.outcome.summary:
        for page in connection.scalars(select(_pages.documents).where(_pages.job == job.id).order_by(_pages.page)):
            job.outcome.documents += _decode(page)


def remove_pages(connection: Connection, job: int) -> None:
    connection.execute(outcome_pages.delete().where(_pages.job == job))
