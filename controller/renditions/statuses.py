"""Builds the statuses that callers see of objects."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from ...model.renditions import ObjectStatus, RenditionParams
from ..cache import entries
from ..cache.entries import CachedResult
from .objects import ObjectRecord
from .rendition_set import PUBLIC_NAMES, Kind, RenditionSet


def read_statuses(
    connection: Connection, records: Sequence[ObjectRecord], defaults: RenditionParams
) -> list[ObjectStatus]:
    """Returns a status for each record. The page and width in `defaults` say which picture is the thumbnail."""
    kinds = [
        RenditionSet(record.project, record.content, defaults).kinds_by_key(*PUBLIC_NAMES) if record.version else {}
        for record in records
    ]
    results = entries.find(connection, {key for by_key in kinds for key in by_key})
    return [_status(record, by_key, results) for record, by_key in zip(records, kinds, strict=True)]


def _status(record: ObjectRecord, kinds: Mapping[str, Kind], results: Mapping[str, CachedResult]) -> ObjectStatus:
    assert record.state != "deleted"
    made = {PUBLIC_NAMES[kind]: results[key].documents[0] for key, kind in kinds.items() if key in results}
    findings = list(dict.fromkeys(finding for document in made.values() for finding in document.findings))
    return ObjectStatus(
        record.source, record.key, record.state, record.code, record.reason, record.page_count, list(made), findings
    )
