"""How jobs change an object's row. Each `record_` function is one write in the task database."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from ...model.document import Document
from ...model.failure import Fault
from ...model.renditions import renditions_in
from ..cache import entries
from ..database.records import JobRecord
from . import objects
from .objects import ObjectAddress, ObjectRecord
from .rendition_set import Kind, RenditionSet

OBJECT_DELETED = "object-deleted"


class TextProgress(NamedTuple):
    """How far a job has got with an object's full text."""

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
            record = record.with_state(state, job)
        return replace(record, page_count=self.page_count or record.page_count)


def record_version(connection: Connection, job: JobRecord, original: Document, keep_text: bool) -> ObjectRecord:
    """Records what the source reported. The returned record has no version if the object's bytes are not known yet.

    For a reset, it also discards the renditions, once the object has been fetched. `keep_text` exempts the
    recognised text.
    """
    before = record = _get_unless_deleted(connection, job)
    version, content, reset = str(original.facts["version"]), original.file.sha256, job.command.refresh
    if not original.facts["has_file"]:
        record = record.with_content("", "").with_state("none", job.id)
    elif content:
        record = record.with_content(version, content)
        if content != before.content or reset:
            record = record.with_state("pending", job.id)
        if reset:
            entries.discard(connection, job.project, content, keep_permanent=keep_text)
    elif version != record.version or reset:
        record = replace(record, version="").with_state("pending", job.id)
    record = replace(record, wanted=str(original.facts["wanted"]))
    if record != before:
        objects.put(connection, record)
    return record


def record_stored(
    connection: Connection, job: JobRecord, renditions: RenditionSet, kinds: Collection[Kind]
) -> ObjectRecord:
    """Records that renditions of these kinds are being stored. Once the text is stored, the preview is removed."""
    before = record = _get_unless_deleted(connection, job)
    if record.has_content(renditions.content) and not renditions.params.part:
        if "text" in kinds:
            record = record.with_state("done", job.id)
        elif ("pdf" in kinds or "preview" in kinds) and record.state == "failed":
            record = record.with_state("pending", job.id)
    if record != before:
        objects.put(connection, record)
    if "text" in kinds:
        entries.remove(connection, [renditions.key("preview")])
    return record


def record_progress(connection: Connection, job: JobRecord, content: str, progress: TextProgress) -> None:
    record = _get_unless_deleted(connection, job)
    if record.has_content(content):
        objects.put(connection, progress.applied_to(record, job.id))


def record_unsuccessful_job(connection: Connection, job: JobRecord) -> None:
    """Records a job that failed or was cancelled. A failed thumbnail does not change the text's state."""
    record, outcome = objects.get(connection, ObjectAddress.from_job(job)), job.outcome
    if not outcome or record.deleted_by > job.id:
        return
    failures = [outcome.failure, *(each.failure for each in outcome.documents if "lacks_thumbnail" not in each.facts)]
    if failure := next(filter(None, failures), None):
        if record.state != "done" or failure.code == "missing-key":
            objects.put(connection, record.with_failure(failure, job.id))
    elif record.last_job == job.id and record.state in ("pending", "in-ocr"):
        objects.put(connection, record.with_state("pending", job=0))


def _get_unless_deleted(connection: Connection, job: JobRecord) -> ObjectRecord:
    record = objects.get(connection, ObjectAddress.from_job(job))
    if record.deleted_by > job.id:
        raise Fault(OBJECT_DELETED, "A later job has deleted the object.")
    return record
