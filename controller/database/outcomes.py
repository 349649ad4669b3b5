"""The documents of large outcomes. They are stored in pages, since no other thread runs while one value is decoded."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from ...model.document import Document
from . import bulk
from .records import JobOutcome, JobRecord
from .tables import outcome_pages

_PAGE_SIZE = 1000
_decode = msgspec.json.Decoder(list[Document]).decode
_pages = outcome_pages.c


def as_stored(outcome: JobOutcome | None) -> JobOutcome | None:
    """The part that goes into the job's own row."""
    return replace(outcome, documents=[]) if outcome and outcome.summary else outcome


def write_pages(connection: Connection, job: int, documents: list[Document]) -> None:
    for page, start in enumerate(range(0, len(documents), _PAGE_SIZE)):
        bulk.insert(connection, outcome_pages, [(job, page, bulk.to_json(documents[start : start + _PAGE_SIZE]))])


def read_pages(connection: Connection, job: JobRecord) -> None:
    """Complete a job that was read from its row."""
    if job.outcome and job.outcome.summary:
        for page in connection.scalars(select(_pages.documents).where(_pages.job == job.id).order_by(_pages.page)):
            job.outcome.documents += _decode(page)


def remove_pages(connection: Connection, jobs: Sequence[int]) -> None:
    connection.execute(outcome_pages.delete().where(_pages.job.in_(jobs)))
