"""Searches jobs for a piece of text.

An index on names would slow down every job for the sake of a rare search. So only a complete id or CmdId is looked up
in an index. For anything else, each request scans a limited range of jobs, and says where the next one should continue.
"""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from ..database import jobs as stored
from ..database.records import JobRecord
from ..database.rows import to_json
from ..database.tables import jobs
from ..jobs.views import parse_job_id

_SCANNED_JOBS = 30_000
_CANDIDATES_PER_ROW = 10


class SearchResult(NamedTuple):
    ids: list[int]
    older: int
    """The `before` with which to continue the search, or zero if it is complete."""


def search(connection: Connection, text: str, wanted: Mapping[str, str], before: int, limit: int) -> SearchResult:
    """Searches the jobs before the id `before`. `wanted` maps the names of columns to the values they must have."""
    if matches := _exact_matches(connection, text, wanted):
        return SearchResult(matches[:limit], older=0)
    ids = select(jobs.c.id).where(jobs.c.id < before).order_by(jobs.c.id.desc())
    last = connection.scalar(ids.offset(_SCANNED_JOBS).limit(1)) or 0
    in_command = jobs.c.command.icontains(to_json(text)[1:-1], autoescape=True)
    mentioned = jobs.c.cmd_id.icontains(text, autoescape=True) | in_command
    # Appending '' makes the database scan the range of ids instead of using the indexes on these columns.
    conditions = (jobs.c[name].concat("") == value for name, value in wanted.items())
    most = limit * _CANDIDATES_PER_ROW
    candidates = connection.scalars(ids.where(jobs.c.id >= last, *conditions, mentioned).limit(most)).all()
    found = [job.id for job in reversed(stored.by_ids(connection, candidates)) if _mentions(job, text)][:limit]
    if len(found) == limit:
        return SearchResult(found, older=found[-1])
    return SearchResult(found, older=candidates[-1] if len(candidates) == most else last)


def _exact_matches(connection: Connection, text: str, wanted: Mapping[str, str]) -> list[int]:
    """Finds jobs by their complete id or CmdId. Filtering in Python makes sure that the database uses the index."""
    for exact in jobs.c.id == parse_job_id(text.lower()), jobs.c.cmd_id == text:
        matches = reversed(stored.where(connection, exact))
        if found := [job.id for job in matches if all(getattr(job, name) == value for name, value in wanted.items())]:
            return found
    return []


def _mentions(job: JobRecord, text: str) -> bool:
    """Whether the text is in the CmdId or an input's name. The SQL search also matches hashes and field names."""
    names = (job.cmd_id or "", *(document.name for document in job.command.documents))
    return any(text.lower() in name.lower() for name in names)
