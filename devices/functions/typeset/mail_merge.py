"""Typesets records: a PDF for each or one for all, in shares if they are many."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from ....model.document import Document
from ....model.failure import Fault
from .order import BYTES_PER_PAGE, Order
from .readers import Reading
from .records import Record, Share
from .spreadsheet import plain
from .template import Template

SHARE = "application/vnd.oakgall.records+json"

_PER_SHARE = 50
_PER_MERGED_SHARE = 250  # They are one compilation, and so embed their fonts once.
_SAME_FOR_ALL_RECORDS = ("bad-template", "bad-asset", "missing-asset")


def spread(order: Order, template: Template, whole: Share) -> Iterator[Document]:
    """The results of a few records, or else shares of them for a later stage."""
    size = _PER_MERGED_SHARE if order.params.merge else _PER_SHARE
    if order.params.merge:
        order.work.limits.enforce("pages", whole.total, f"One PDF of {whole.total:,} records")
    if whole.total <= size:
        yield from typeset_share(order, template, whole)
        return
    for start in range(0, whole.total, size):
        file = order.work.keep(msgspec.json.encode(replace(whole, records=whole.records[start : start + size])))
        pages = size + file.size // BYTES_PER_PAGE
        yield replace(order.document, file=file).with_facts(media_type=SHARE, deferred=True, page_count=pages)


def typeset_share(order: Order, template: Template, share: Share) -> Iterator[Document]:
    document, merge = order.document, order.params.merge
    if merge and len(share.records) > 1:
        together = _attempt(order, template, share, share.records)
        if not together.failure:
            yield together
            return
    # One at a time, also after they failed together, so that a record fails alone and by name.
    for record in share.records:
        made = _attempt(order, template, share, [record])
        if share.total > 1:
            made = replace(made, origin=(*document.origin, str(record.number)))
        if share.total > 1 and (made.failure or not merge):
            made = replace(made, name=f"{document.stem}-{record.number:0{len(str(share.total))}}.pdf")
        yield made


def _attempt(order: Order, template: Template, share: Share, records: list[Record]) -> Document:
    layers = (order.defaults, share.shared, *(record.fields for record in records))
    inputs = {
        "data": [share.complete(record, order.defaults) for record in records],
        "labels": {plain(label): label for layer in layers for label in layer},
    }
    try:
        return order.press(template, inputs, Reading(order.params, order.assets, b"", share.language))
    except Fault as fault:
        if fault.failure.blame != "input" or fault.failure.code in _SAME_FOR_ALL_RECORDS:
            raise
        message = f"Record {records[0].number} ({records[0].where}): {fault.failure.message}"
        return order.document.failed(replace(fault.failure, message=message))
