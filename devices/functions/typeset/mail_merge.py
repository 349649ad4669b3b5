"""Typesets records: a PDF for each or one for all, in shares if they are many."""

import msgspec
from msgspec.structs import replace

from ....model.document import Document
from ....model.failure import Fault
from ...formats.templates.template import Template
from .content.records import Record, Share
from .readers import ReaderContext
from .readers.fields import field_name
from .typesetter import BYTES_PER_PAGE, Typesetter

SHARE = "application/vnd.oakgall.records+json"

_PER_SHARE = 50
_PER_MERGED_SHARE = 250  # They are one compilation, and so embed their fonts once.
_SAME_FOR_ALL_RECORDS = ("bad-template", "missing-asset")


def spread(typesetter: Typesetter, template: Template, whole: Share) -> list[Document]:
    """The results of a few records, or else shares of them for a later stage."""
    merge = typesetter.params.merge
    if merge:
        typesetter.work.limits.enforce("pages", whole.total, f"One PDF of {whole.total:,} records")
    size = _PER_MERGED_SHARE if merge else _PER_SHARE
    if whole.total <= size:
        return typeset_share(typesetter, template, whole)
    shares = (replace(whole, records=whole.records[start : start + size]) for start in range(0, whole.total, size))
    return [_deferred(typesetter, share) for share in shares]


def typeset_share(typesetter: Typesetter, template: Template, share: Share) -> list[Document]:
    if typesetter.params.merge:
        together = _attempt(typesetter, template, share, share.records)
        if not together.failure:
            return [together]
    # One at a time, also after they failed together, so that a record fails alone and by name.
    return [_single(typesetter, template, share, record) for record in share.records]


def _deferred(typesetter: Typesetter, share: Share) -> Document:
    file = typesetter.work.keep(msgspec.json.encode(share))
    pages = len(share.records) + file.size // BYTES_PER_PAGE
    return replace(typesetter.document, file=file).with_facts(media_type=SHARE, deferred=True, page_count=pages)


def _single(typesetter: Typesetter, template: Template, share: Share, record: Record) -> Document:
    made = _attempt(typesetter, template, share, [record])
    if share.total == 1:
        return made
    made = replace(made, origin=(*made.origin, str(record.number)))
    if typesetter.params.merge and not made.failure:
        return made  # The merged PDF is named after its first part.
    number = str(record.number).zfill(len(str(share.total)))
    return replace(made, name=f"{typesetter.document.stem}-{number}.pdf")


def _attempt(typesetter: Typesetter, template: Template, share: Share, records: list[Record]) -> Document:
    layers = (typesetter.defaults, share.shared, *(record.fields for record in records))
    content = {
        "data": [share.complete(record, typesetter.defaults) for record in records],
        "labels": {field_name(label): label for layer in layers for label in layer},
    }
    reading = ReaderContext(typesetter.params, typesetter.assets, language=share.language)
    try:
        return typesetter.make_pdf(template, content, reading)
    except Fault as fault:
        if fault.failure.blame != "input" or fault.failure.code in _SAME_FOR_ALL_RECORDS:
            raise
        message = f"Record {records[0].number} ({records[0].where}): {fault.failure.message}"
        return typesetter.document.failed(replace(fault.failure, message=message))
