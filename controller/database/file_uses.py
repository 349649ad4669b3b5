"""Who uses which stored file. A file that nobody uses is collected."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from ...model.document import Blob, Document, referenced_files
from . import bulk
from .records import JobRecord
from .tables import file_uses

Use = tuple[str, str, Iterable[Blob]]
"""Owner, project and files."""


def job_owner(job: int) -> str:
    return f"job/{job}"


def by_job(job: JobRecord, documents: Iterable[Document]) -> Use:
    return job_owner(job.id), job.project, referenced_files(documents)


def add(connection: Connection, uses: Iterable[Use]) -> None:
    """The files must have been synced."""
    rows = [(owner, file.sha256, project) for owner, project, files in uses for file in files]
    bulk.insert(connection, file_uses, rows)


def release(connection: Connection, owners: list[str]) -> None:
    if owners:
        connection.execute(file_uses.delete().where(file_uses.c.owner.in_(owners)))


def in_use(connection: Connection, hashes: list[str]) -> set[str]:
    given = bulk.given_rows(connection.dialect.name, [file_uses.c.sha256])
    used = select(given.c.sha256).where(select(file_uses).where(file_uses.c.sha256 == given.c.sha256).exists())
    return set(connection.scalars(used, {"rows": bulk.to_json([[each] for each in hashes])}))
