"""The operations. Small content is typeset at once; the rest is deferred to a stage that spreads it."""

from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import msgspec
from lxml import etree
from msgspec.structs import replace

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ...formats.templates.compiler import warm as warm
from ...formats.templates.manifest import Syntax
from ...formats.templates.template import Template
from ...formats.xml_elements import too_deep
from . import TypesetParams, mail_merge, readers, selection
from .content import parsing, records
from .content.xsd_and_xslt import transform
from .typesetter import BYTES_PER_PAGE, Typesetter

_SMALL_BYTES = 1 << 20


def typeset(document: Document, params: TypesetParams, work: Work) -> list[Document]:
    if params.merge and params.format == "pdfua-1":
        raise Fault("bad-parameter", "Merging would lose the tags that PDF/UA needs.", "Leave out 'merge'.")
    # A byte of an image is far less work than a byte of content.
    size = document.file.size + sum(file.size for file in (*work.assets.values(), *document.annexes.values())) // 10
    large = size > _SMALL_BYTES
    if large:
        document = document.with_facts(page_count=size // BYTES_PER_PAGE)
    return _typeset(Typesetter(document, params, work), selection.available(document, work), defer=large)


def typeset_deferred(document: Document, params: TypesetParams, work: Work) -> list[Document]:
    typesetter, templates = Typesetter(document, params, work), selection.available(document, work)
    if document.media_type != mail_merge.SHARE:
        return _typeset(typesetter, templates)
    share = msgspec.json.decode(work.path(document.file).read_bytes(), type=records.Share)
    return mail_merge.typeset_share(typesetter, templates[share.template], share)


def typeset_sample(document: Document, params: TypesetParams, work: Work) -> Document:
    """Proves a template, which is the document, by typesetting the sample in it."""
    template = Template(document.stem, work.path(document.file))
    manifest = template.manifest
    sample = _sample(template, document, work)
    typesetter = Typesetter(sample, replace(params, template=template.name, merge=True), work)
    results = _typeset(typesetter, {template.name: template})
    if failure := next((each.failure for each in results if each.failure), None):
        raise Fault.from_failure(failure)
    if len(results) > 1:
        raise template.broken("its sample cannot be set as one document; give it fewer records")
    described = results[0].with_facts(description=manifest.description, accepts=manifest.summary)
    return replace(described, name=f"{template.name}.pdf")


def _sample(template: Template, document: Document, work: Work) -> Document:
    candidates = (template.folder / f"sample.{syntax}" for syntax in sorted(get_args(Syntax)))
    sample = next(filter(Path.is_file, candidates), None)
    if sample is None:
        raise template.broken("it has no sample.xml, sample.json or sample.csv")
    folder = template.folder / "sample-assets"
    files = filter(Path.is_file, folder.rglob("*"))
    annexes = {f"assets/{file.relative_to(folder)}": work.keep(file.read_bytes()) for file in files}
    return replace(document, name=sample.name, file=work.keep(sample.read_bytes()), annexes=annexes)


def _typeset(typesetter: Typesetter, templates: Mapping[str, Template], defer: bool = False) -> list[Document]:
    document, params = typesetter.document, typesetter.params
    given = parsing.read(document.name, typesetter.work.path(document.file).read_bytes(), params.encoding)
    try:
        template, structure = selection.choose(templates, params.template, given, typesetter.defaults)
        selection.check_language(template, params.language)
        if defer and not structure.has_records:
            return [document.with_facts(deferred=True)]
        value = transform(template, structure, given.value)
        if structure.has_records:
            made = mail_merge.spread(typesetter, template, records.split(template.name, structure, value))
            return [first.with_findings(*given.findings) for first in made[:1]] + made[1:]
        source = etree.tostring(value, encoding="UTF-8", xml_declaration=True) if structure.xslt else given.source
        reading = readers.ReaderContext(params, typesetter.assets, source, template.manifest.languages)
        data = readers.read(structure.reader, value, reading) if given.syntax == "xml" else value
        return [typesetter.make_pdf(template, {"data": data}, reading)]
    except RecursionError:
        raise too_deep() from None
