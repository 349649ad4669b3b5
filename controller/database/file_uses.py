"""Queries on who uses which stored file. A file that nobody uses is removed from the store."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from ...model.document import Blob
from . import bulk
from .records import JobRecord
from .tables import file_uses

FileUse = tuple[str, str, Iterable[Blob]]
"""An owner, its project, and the files that it uses."""


def job_owner(job: int) -> str:
    return f"job/{job}"


def by_job(job: JobRecord, files: Iterable[Blob]) -> FileUse:
    return job_owner(job.id), job.project, files


def add(connection: Connection, uses: Iterable[FileUse]) -> None:
    """Records the uses. The files must already be synced to disk."""
    rows = [
        {"owner": owner, "sha256": file.sha256, "project": project} for owner, project, files in uses for file in files
    ]
    bulk.insert_missing(connection, file_uses, rows)


def release(connection: Connection, owners: list[str]) -> None:
    if owners:
        connection.execute(file_uses.delete().where(file_uses.c.owner.in_(owners)))


def in_use(connection: Connection, hashes: list[str]) -> set[str]:
    """Returns those of the hashes whose file has an owner. It reads one row for each, however many owners there are."""
    asked = bulk.unpack(connection.dialect.name, [file_uses.c.sha256]).c.sha256
    used = select(asked).where(select(file_uses).where(file_uses.c.sha256 == asked).exists())
    return set(connection.scalars(used, bulk.pack([{"sha256": each} for each in hashes])))
