"""Objects as callers see them."""

from collections.abc import Sequence

from sqlalchemy import Connection

from ...model.renditions import ObjectStatus, Wanted
from . import entries
from .objects import Object
from .shelf import Shelf

_SHOWN_AS = {"pdf": "pdf", "preview": "pdf", "picture": "thumbnail", "pagecount": "pagecount", "text": "text"}


def of(connection: Connection, known: Sequence[Object], thumbnail: Wanted) -> list[ObjectStatus]:
    shelves = [Shelf(each.project, each.content, thumbnail).keys(*_SHOWN_AS) if each.version else {} for each in known]
    results = entries.find(connection, {key for keys in shelves for key in keys})
    statuses: list[ObjectStatus] = []
    for each, keys in zip(known, shelves, strict=True):
        assert each.state != "deleted"
        kept = {_SHOWN_AS[kind]: results[key].documents[0] for key, kind in keys.items() if key in results}
        findings = dict.fromkeys(finding for document in kept.values() for finding in document.findings)
        statuses.append(
            ObjectStatus(
                each.source, each.key, each.state, each.code, each.reason, each.page_count, [*kept], [*findings]
            )
        )
    return statuses
