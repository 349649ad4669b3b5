"""Finds jobs by a piece of text.

An index on names would slow every job down for the sake of a rare search. So a whole id or CmdId is found at once
wherever it is, and for a part of one, or of a file's name, each page reads one stretch of the jobs.
"""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from ..database import jobs as stored
from ..database.records import JobRecord
from ..database.rows import to_json
from ..database.tables import jobs
from ..jobs.views import parse_job_id

_STRETCH = 30_000
_CANDIDATES_A_ROW = 10


class Found(NamedTuple):
    ids: list[int]
    older: int
    """Where the search goes on, or zero."""


def search(connection: Connection, text: str, wanted: Mapping[str, str], before: int, limit: int) -> Found:
    """`wanted` has the value of some columns."""
    if named := _named(connection, text, wanted):
        return Found(named[:limit], older=0)
    ids = select(jobs.c.id).where(jobs.c.id < before).order_by(jobs.c.id.desc())
    last = connection.scalar(ids.offset(_STRETCH).limit(1)) or 0
    in_command = jobs.c.command.icontains(to_json(text)[1:-1], autoescape=True)
    mentioned = jobs.c.cmd_id.icontains(text, autoescape=True) | in_command
    # `|| ''` keeps the planner on the stretch, and off the indexes of these columns.
    conditions = (jobs.c[name].concat("") == value for name, value in wanted.items())
    most = limit * _CANDIDATES_A_ROW
    candidates = connection.scalars(ids.where(jobs.c.id >= last, *conditions, mentioned).limit(most)).all()
    found = [job.id for job in reversed(stored.by_ids(connection, candidates)) if _mentions(job, text)][:limit]
    if len(found) == limit:
        return Found(found, older=found[-1])
    return Found(found, older=candidates[-1] if len(candidates) == most else last)


def _named(connection: Connection, text: str, wanted: Mapping[str, str]) -> list[int]:
    """The jobs whose whole id or CmdId it is, by those indexes alone, which a planner might otherwise pass over."""
    for exact in jobs.c.id == parse_job_id(text.lower()), jobs.c.cmd_id == text:
        named = reversed(stored.where(connection, exact))
        if found := [job.id for job in named if all(getattr(job, name) == value for name, value in wanted.items())]:
            return found
    return []


def _mentions(job: JobRecord, text: str) -> bool:
    """The stored command also has hashes and the names of its fields, which are not meant."""
    names = (job.cmd_id or "", *(document.name for document in job.command.documents))
    return any(text.lower() in name.lower() for name in names)
