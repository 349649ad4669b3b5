"""Objects as callers see them."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from ...model.renditions import ObjectStatus, RenditionParams
from ..cache import entries
from ..cache.entries import CachedResult
from .objects import ObjectRecord
from .rendition_set import Kind, RenditionSet

_SHOWN_AS: dict[Kind, str] = {
    "pdf": "pdf",
    "preview": "pdf",
    "picture": "thumbnail",
    "pagecount": "pagecount",
    "text": "text",
}


def of(connection: Connection, records: Sequence[ObjectRecord], defaults: RenditionParams) -> list[ObjectStatus]:
    """`defaults` say which picture is the thumbnail."""
    kinds = [
        RenditionSet(record.project, record.content, defaults).kinds_by_key(*_SHOWN_AS) if record.version else {}
        for record in records
    ]
    results = entries.find(connection, {key for by_key in kinds for key in by_key})
    return [_status(record, by_key, results) for record, by_key in zip(records, kinds, strict=True)]


def _status(record: ObjectRecord, kinds: Mapping[str, Kind], results: Mapping[str, CachedResult]) -> ObjectStatus:
    assert record.state != "deleted"
    made = {_SHOWN_AS[kind]: results[key].documents[0] for key, kind in kinds.items() if key in results}
    findings = dict.fromkeys(finding for document in made.values() for finding in document.findings)
    return ObjectStatus(
        record.source,
        record.key,
        record.state,
        code=record.code,
        reason=record.reason,
        page_count=record.page_count,
        made=list(made),
        findings=list(findings),
    )
