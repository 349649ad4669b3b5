"""The operations. Small content is typeset at once; the rest is deferred to a stage that spreads it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from . import TypesetParams, choice, content, mail_merge, readers, records
from .manifest import Syntax
from .order import BYTES_PER_PAGE, Order
from .structure import transform
from .template import Template

_SMALL_BYTES = 1 << 20


def typeset(document: Document, params: TypesetParams, work: Work) -> Iterable[Document]:
    if params.merge and params.format == "pdfua-1":
        raise Fault("bad-parameter", "Merging would lose the tags that PDF/UA needs.", "Leave out 'merge'.")
    # A byte of an image is far less work than a byte of content.
    size = document.file.size + sum(file.size for file in document.annexes.values()) // 10
    if size > _SMALL_BYTES:
        document = document.with_facts(page_count=size // BYTES_PER_PAGE)
    return _fulfil(Order(document, params, work), choice.available(document, work), defer=size > _SMALL_BYTES)


def typeset_deferred(document: Document, params: TypesetParams, work: Work) -> Iterable[Document]:
    order, templates = Order(document, params, work), choice.available(document, work)
    if document.media_type != mail_merge.SHARE:
        return _fulfil(order, templates)
    share = msgspec.json.decode(work.path(document.file).read_bytes(), type=records.Share)
    return mail_merge.typeset_share(order, templates[share.template], share)


def typeset_sample(document: Document, params: TypesetParams, work: Work) -> Document:
    """Proves a template, which is the document, by typesetting the sample in it."""
    template = Template(document.stem, work.path(document.file))
    manifest = template.manifest
    sample = min(
        (file for file in template.folder.glob("sample.*") if file.suffix[1:] in get_args(Syntax)), default=None
    )
    if sample is None:
        raise template.broken("it has no sample.xml, sample.json or sample.csv")
    folder = template.folder / "sample-assets"
    files = filter(Path.is_file, folder.rglob("*"))
    annexes = {f"assets/{file.relative_to(folder)}": work.keep(file.read_bytes()) for file in files}
    filled = replace(document, name=sample.name, file=work.keep(sample.read_bytes()), annexes=annexes)
    order = Order(filled, replace(params, template=template.name, merge=True), work)
    results = list(_fulfil(order, {template.name: template}))
    if failure := next((each.failure for each in results if each.failure), None):
        raise Fault(failure.code, failure.message, failure.remedy)
    if len(results) > 1:
        raise template.broken("its sample cannot be set as one document; give it fewer records")
    described = results[0].with_facts(description=manifest.description, accepts=manifest.summary)
    return replace(described, name=f"{template.name}.pdf")


def _fulfil(order: Order, templates: Mapping[str, Template], defer: bool = False) -> Iterable[Document]:
    document, params = order.document, order.params
    given = content.read(document.name, order.work.path(document.file).read_bytes(), params.encoding)
    template, structure = choice.choose(templates, params.template, given, order.defaults)
    if defer and not structure.has_records:
        return [document.with_facts(deferred=True)]
    value = transform(template, structure, given.value)
    if structure.has_records:
        made = mail_merge.spread(order, template, records.split(template.name, structure, value))
        return (each.with_findings(*given.findings) for each in made)
    reading = readers.Reading(params, order.assets, given.source)
    data = readers.read(structure.reader, value, reading) if given.syntax == "xml" else value
    return [order.press(template, {"data": data}, reading)]
