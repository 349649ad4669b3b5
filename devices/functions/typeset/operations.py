"""The operations. Small content is typeset at once. Large content is deferred to a stage that has more time."""

import errno
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec
from lxml import etree
from msgspec.structs import replace

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ...formats.templates.manifest import Syntax
from ...formats.templates.template import Template
from ...formats.typst_driver import installed_fonts
from ...formats.xml_elements import nested_too_deeply
from . import TypesetParams, mail_merge, readers
from .content.parsing import parse_content
from .content.records import RecordBatch, read_records
from .content.xsd_and_xslt import transform
from .selection import available_templates, check_language, select_template
from .typesetter import BYTES_PER_PAGE, Typesetter

_MAX_SMALL_BYTES = 1 << 20


def warm(settings: Mapping[str, Any]) -> None:
    """Forbids the engine to open sockets, and loads the fonts.

    Typst would download a package whose name a template computes, and has no option to prevent that.
    """
    if sys.platform == "linux":
        import pyseccomp  # It is installed only on Linux.

        offline = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
        offline.add_rule(pyseccomp.ERRNO(errno.EACCES), "socket")
        offline.load()
    installed_fonts()


def typeset(document: Document, params: TypesetParams, work: Work) -> list[Document]:
    if params.merge and params.format == "pdfua-1":
        raise Fault("bad-parameter", "Merging would lose the tags that PDF/UA needs.", "Leave out 'merge'.")
    # A byte of an image is far less work than a byte of content.
    size = document.file.size + sum(file.size for file in work.assets.values()) // 10
    if is_large := size > _MAX_SMALL_BYTES:
        document = document.with_facts(page_count=size // BYTES_PER_PAGE)
    return _typeset(Typesetter(document, params, work, work.assets), available_templates(work), defer=is_large)


def typeset_deferred(document: Document, params: TypesetParams, work: Work) -> list[Document]:
    typesetter, templates = Typesetter(document, params, work, work.assets), available_templates(work)
    if document.media_type != mail_merge.BATCH_TYPE:
        return _typeset(typesetter, templates)
    batch = msgspec.json.decode(work.path(document.file).read_bytes(), type=RecordBatch)
    return mail_merge.typeset_batch(typesetter, templates[batch.template], batch)


def typeset_sample(document: Document, params: TypesetParams, work: Work) -> Document:
    """Tests a template by typesetting its sample. The document is the template's zip."""
    template = Template(document.stem, work.path(document.file))
    manifest = template.manifest
    results = _typeset(_sample_typesetter(template, document, params, work), {template.name: template})
    if failure := next((each.failure for each in results if each.failure), None):
        raise Fault.from_failure(failure)
    if len(results) > 1:
        raise template.broken("its sample cannot be set as one document; give it fewer records")
    described = results[0].with_facts(description=manifest.description, accepts=manifest.summary)
    return replace(described, name=f"{template.name}.pdf")


def _sample_typesetter(template: Template, document: Document, params: TypesetParams, work: Work) -> Typesetter:
    candidates = (template.folder / f"sample.{syntax}" for syntax in sorted(get_args(Syntax)))
    sample = next(filter(Path.is_file, candidates), None)
    if sample is None:
        raise template.broken("it has no sample.xml, sample.json or sample.csv")
    folder = template.folder / "sample-assets"
    files = filter(Path.is_file, folder.rglob("*"))
    assets = {str(file.relative_to(folder)): work.keep(file.read_bytes()) for file in files}
    content = replace(document, name=sample.name, file=work.keep(sample.read_bytes()))
    return Typesetter(content, replace(params, template=template.name, merge=True), work, assets)


def _typeset(typesetter: Typesetter, templates: Mapping[str, Template], defer: bool = False) -> list[Document]:
    document, params = typesetter.document, typesetter.params
    content = parse_content(document.name, typesetter.work.path(document.file).read_bytes(), params.encoding)
    try:
        template, structure = select_template(templates, params.template, content, typesetter.defaults)
        check_language(template, params.language)
        if defer and not structure.has_records:
            return [document.with_facts(deferred=True)]
        value = transform(template, structure, content.value)
        if structure.has_records:
            records = read_records(template.name, structure, value)
            first, *others = mail_merge.typeset_or_defer(typesetter, template, records)
            return [first.with_findings(*content.findings), *others]
        source = etree.tostring(value, encoding="UTF-8", xml_declaration=True) if structure.xslt else content.source
        context = readers.ReaderContext(params, typesetter.assets, source, template.manifest.languages)
        data = readers.read(structure.reader, value, context) if content.syntax == "xml" else value
        return [typesetter.make_pdf(template, {"data": data}, context)]
    except RecursionError:
        raise nested_too_deeply() from None
