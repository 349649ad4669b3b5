"""Typesets records, as a PDF for each or as one for all. Many records are split into batches for a later stage."""

import msgspec
from msgspec.structs import replace

from ....model.document import Document
from ....model.failure import Fault
from ...formats.templates.template import Template
from .content.fields import field_name
from .content.records import Record, RecordBatch
from .readers import ReaderContext
from .typesetter import BYTES_PER_PAGE, Typesetter

BATCH_TYPE = "application/vnd.oakgall.records+json"

_BATCH_SIZE = 50
_MERGED_BATCH_SIZE = 250  # A merged batch is one compilation, and so embeds its fonts once.
_ERRORS_OF_ALL_RECORDS = ("bad-template", "missing-asset")


def typeset_or_defer(typesetter: Typesetter, template: Template, whole: RecordBatch) -> list[Document]:
    """Returns the PDFs if the records are few, and otherwise a deferred document for each batch of them."""
    merge = typesetter.params.merge
    if merge:
        typesetter.work.limits.enforce("pages", whole.total, f"One PDF of {whole.total:,} records")
    size = _MERGED_BATCH_SIZE if merge else _BATCH_SIZE
    if whole.total <= size:
        return typeset_batch(typesetter, template, whole)
    batches = (replace(whole, records=whole.records[start : start + size]) for start in range(0, whole.total, size))
    return [_defer(typesetter, batch) for batch in batches]


def typeset_batch(typesetter: Typesetter, template: Template, batch: RecordBatch) -> list[Document]:
    if typesetter.params.merge:
        merged = _typeset_records(typesetter, template, batch, batch.records)
        if not merged.failure:
            return [merged]
    # Records that failed together are tried one at a time, so that only the bad record fails and the error names it.
    return [_typeset_record(typesetter, template, batch, record) for record in batch.records]


def _defer(typesetter: Typesetter, batch: RecordBatch) -> Document:
    file = typesetter.work.keep(msgspec.json.encode(batch))
    pages = len(batch.records) + file.size // BYTES_PER_PAGE
    return replace(typesetter.document, file=file).with_facts(media_type=BATCH_TYPE, deferred=True, page_count=pages)


def _typeset_record(typesetter: Typesetter, template: Template, batch: RecordBatch, record: Record) -> Document:
    result = _typeset_records(typesetter, template, batch, [record])
    if batch.total == 1:
        return result
    result = replace(result, origin=(*result.origin, str(record.number)))
    if typesetter.params.merge and not result.failure:
        return result  # It gets no number, because the merged PDF is named after its first part.
    number = str(record.number).zfill(len(str(batch.total)))
    return replace(result, name=f"{typesetter.document.stem}-{number}.pdf")


def _typeset_records(typesetter: Typesetter, template: Template, batch: RecordBatch, records: list[Record]) -> Document:
    """Returns one PDF of the records, or a failed document if they are at fault."""
    layers = (typesetter.defaults, batch.shared, *(record.fields for record in records))
    content = {
        "data": [batch.all_fields(record, typesetter.defaults) for record in records],
        "labels": {field_name(label): label for layer in layers for label in layer},
    }
    context = ReaderContext(typesetter.params, typesetter.assets, language=batch.language)
    try:
        return typesetter.make_pdf(template, content, context)
    except Fault as fault:
        if fault.failure.blame != "input" or fault.failure.code in _ERRORS_OF_ALL_RECORDS:
            raise
        message = f"Record {records[0].number} ({records[0].location}): {fault.failure.message}"
        return typesetter.document.failed(replace(fault.failure, message=message))
