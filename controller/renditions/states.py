"""How an object's row changes as its jobs go on. Each `record_` function is one write in the task database."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from ...model.document import Document
from ...model.failure import Fault
from ...model.renditions import RenditionParams, renditions_in
from ..cache import entries
from ..cache.entries import CacheEntry
from ..database.records import JobRecord
from . import objects
from .objects import Address, ObjectRecord
from .rendition_set import RenditionSet

DELETED = "object-deleted"


class Progress(NamedTuple):
    """How far a job has got with an object."""

    has_text: bool
    in_ocr: bool
    page_count: int | None

    def applied_to(self, record: ObjectRecord, job: int) -> ObjectRecord:
        if self.has_text or record.state == "done":
            state = "done"
        elif self.in_ocr:
            state = "in-ocr"
        elif record.state in ("in-ocr", "failed"):
            state = record.state
        else:
            state = "pending" if "text" in renditions_in(record.wanted) else "none"
        if state != record.state:
            record = record.in_state(state, job)
        return replace(record, page_count=self.page_count or record.page_count)


def record_description(connection: Connection, job: JobRecord, described: Document) -> ObjectRecord:
    """Of what the source has told. The object is left with no version if its file must be fetched."""
    before = record = _undeleted(connection, job)
    version, content, refresh = str(described.facts["version"]), described.file.sha256, job.command.refresh
    if not described.facts["has_file"]:
        record = record.with_content("", "").in_state("none", job.id)
    elif content:
        record = record.with_content(version, content)
        if content != before.content or refresh:
            record = record.in_state("pending", job.id)
        if refresh:
            entries.discard(connection, job.project, content, keep_permanent=job.command.params.get("text") != "redo")
    elif version != record.version or refresh:
        record = replace(record, version="").in_state("pending", job.id)
    record = replace(record, wanted=str(described.facts["wanted"]))
    if record != before:
        objects.put(connection, record)
    return record


def record_renditions(
    connection: Connection, job: JobRecord, new: list[CacheEntry], outdated: Sequence[str]
) -> ObjectRecord:
    before = record = _undeleted(connection, job)
    renditions = RenditionSet(job.project, new[0].input_hash, RenditionParams())
    if record.has(new[0].input_hash) and not job.command.params.get("part"):
        if new[0].key == renditions.key("text"):
            record = record.in_state("done", job.id)
        elif new[0].key in renditions.kinds_by_key("pdf", "preview") and record.state == "failed":
            record = record.in_state("pending", job.id)
    if record != before:
        objects.put(connection, record)
    entries.remove(connection, outdated)
    return record


def record_progress(connection: Connection, job: JobRecord, content: str, progress: Progress) -> None:
    record = _undeleted(connection, job)
    if record.has(content):
        objects.put(connection, progress.applied_to(record, job.id))


def record_ending(connection: Connection, job: JobRecord) -> None:
    """Of a job that failed or was cancelled. A picture or a part that fails says nothing about the full text."""
    record, outcome = objects.get(connection, Address.of(job)), job.outcome
    if not outcome or record.deleted_by > job.id or job.command.params.get("part"):
        return
    failures = [outcome.failure, *(each.failure for each in outcome.documents if each.facts.get("step") != "render")]
    if failure := next(filter(None, failures), None):
        if record.state != "done" or failure.code == "missing-key":
            objects.put(connection, record.failed(failure, job.id))
    elif record.last_job == job.id and record.state in ("pending", "in-ocr"):
        objects.put(connection, record.in_state("pending", job=0))


def _undeleted(connection: Connection, job: JobRecord) -> ObjectRecord:
    record = objects.get(connection, Address.of(job))
    if record.deleted_by > job.id:
        raise Fault(DELETED, "A later job has deleted the object.")
    return record
