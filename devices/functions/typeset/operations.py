"""The operations. Small content is typeset at once; the rest is deferred to a stage that spreads it."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ....model.document import Blob, Document
from ....model.failure import Fault
from ....model.function import Work
from . import TypesetParams, choice, content, readers, records
from .assets import Assets
from .compiler import compile_pdf
from .records import Record, Share
from .structure import transform
from .template import Template

_SHARE = "application/vnd.oakgall.records+json"
_RECORDS_PER_SHARE = 50
_RECORDS_PER_MERGED_SHARE = 250  # One compilation, so that they share their fonts.
_SMALL_BYTES = 1 << 20
_BYTES_PER_PAGE = 2_000  # Errs towards many pages: a deferred document's page count only sets its deadline.


def typeset(document: Document, params: TypesetParams, work: Work) -> Iterator[Document]:
    if params.merge and params.format == "pdfua-1":
        raise Fault("bad-parameter", "Merging would lose the tags that PDF/UA needs.", "Leave out 'merge'.")
    size = document.file.size + sum(file.size for file in _asset_files(document).values()) // 10
    if size > _SMALL_BYTES:
        document = document.with_facts(page_count=size // _BYTES_PER_PAGE)
    return _Order(document, params, work).start(choice.available(document, work), defer=size > _SMALL_BYTES)


def typeset_deferred(document: Document, params: TypesetParams, work: Work) -> Iterator[Document]:
    order, templates = _Order(document, params, work), choice.available(document, work)
    if document.media_type != _SHARE:
        return order.start(templates, defer=False)
    share = msgspec.json.decode(work.path(document.file).read_bytes(), type=Share)
    return order.merge_mail(templates[share.template], share)


def typeset_sample(document: Document, params: TypesetParams, work: Work) -> Document:
    """Proves a template, which is the document, by typesetting the sample in it."""
    template = Template(document.stem, work.path(document.file))
    manifest = template.manifest
    sample = min(template.folder.glob("sample.*"), default=None)
    if sample is None:
        raise template.broken("it has no sample.xml, sample.json or sample.csv")
    folder = template.folder / "sample-assets"
    files = filter(Path.is_file, folder.rglob("*"))
    annexes = {f"assets/{file.relative_to(folder)}": work.keep(file.read_bytes()) for file in files}
    filled = replace(document, name=sample.name, file=work.keep(sample.read_bytes()), annexes=annexes)
    order = _Order(filled, replace(params, template=template.name, merge=True), work)
    results = list(order.start({template.name: template}, defer=False))
    if failure := next((each.failure for each in results if each.failure), None):
        raise Fault(failure.code, failure.message, failure.remedy)
    if results[0].facts.get("deferred"):
        raise template.broken(f"its sample has more than {_RECORDS_PER_MERGED_SHARE} records")
    described = results[0].with_facts(description=manifest.description, accepts=", ".join(map(str, manifest.accepts)))
    return replace(described, name=f"{template.name}.pdf")


def _asset_files(document: Document) -> dict[str, Blob]:
    annexes = document.annexes.items()
    return {name.removeprefix("assets/"): file for name, file in annexes if name.startswith("assets/")}


class _Order:
    """One document with the job's wishes for it."""

    def __init__(self, document: Document, params: TypesetParams, work: Work) -> None:
        self._document = document
        self._params = params
        self._work = work
        self._defaults = records.parse_defaults(params.fields)
        self._assets = Assets({name: work.path(file) for name, file in _asset_files(document).items()}, work.limits)
        # The day on which the job was accepted, so that a retry or a cached result never shows another.
        today = str(document.facts.get("accepted_on") or datetime.now(UTC).date())
        self._date = datetime.fromisoformat(today).replace(hour=12, tzinfo=UTC)

    def start(self, templates: Mapping[str, Template], defer: bool) -> Iterator[Document]:
        document, params = self._document, self._params
        given = content.read(document.name, self._work.path(document.file).read_bytes(), params.encoding)
        template, structure = choice.choose(templates, params.template, given, self._defaults)
        self._document = document.with_findings(*given.findings)
        if records.has_records(structure):
            yield from self._spread(
                template, records.split(template.name, structure, transform(template, structure, given.value))
            )
        elif defer:
            yield document.with_facts(deferred=True)
        else:
            reading = readers.Reading(params, self._assets, given.source)
            value = transform(template, structure, given.value)
            data = readers.read(structure.reader, value, reading) if given.syntax == "xml" else value
            yield self._press(template, {"data": data}, reading)

    def _spread(self, template: Template, whole: Share) -> Iterator[Document]:
        size = _RECORDS_PER_MERGED_SHARE if self._params.merge else _RECORDS_PER_SHARE
        if self._params.merge:
            self._work.limits.enforce("pages", whole.total, f"One PDF of {whole.total:,} records")
        if whole.total <= size:
            yield from self.merge_mail(template, whole)
            return
        for start in range(0, whole.total, size):
            file = self._work.keep(msgspec.json.encode(replace(whole, records=whole.records[start : start + size])))
            yield replace(self._document, file=file).with_facts(
                media_type=_SHARE, deferred=True, page_count=size + file.size // _BYTES_PER_PAGE
            )

    def merge_mail(self, template: Template, share: Share) -> Iterator[Document]:
        if self._params.merge and len(share.records) > 1:
            try:
                yield self._press_records(template, share, share.records)
                return
            except Fault as fault:
                if fault.failure.blame != "input" or fault.failure.code == "bad-template":
                    raise
        # One at a time, also after a failure of them all together, so that a record fails alone and by name.
        for record in share.records:
            suffix = f"-{record.number:0{len(str(share.total))}}" if share.total > 1 else ""
            origin = (*self._document.origin, str(record.number)) if suffix else self._document.origin
            try:
                made = self._press_records(template, share, [record])
            except Fault as fault:
                if fault.failure.blame != "input" or fault.failure.code == "bad-template":
                    raise
                message = f"Record {record.number} ({record.where}): {fault.failure.message}"
                made = self._document.failed(replace(fault.failure, message=message))
            stem = self._document.stem + ("" if self._params.merge and not made.failure else suffix)
            yield replace(made, origin=origin, name=f"{stem}.pdf")

    def _press_records(self, template: Template, share: Share, some: list[Record]) -> Document:
        layers = (self._defaults, share.shared, *(record.fields for record in some))
        inputs = {
            "data": [share.complete(record, self._defaults) for record in some],
            "labels": {records.plain(label): label for layer in layers for label in layer},
        }
        return self._press(template, inputs, readers.Reading(self._params, self._assets, b""))

    def _press(self, template: Template, inputs: Mapping[str, object], reading: readers.Reading) -> Document:
        params, document = self._params, self._document
        logo = self._assets.find(params.logo or "logo")
        if params.logo and not logo:
            raise Fault("missing-asset", f"The logo '{params.logo}' was not sent.", "Send it as an asset of that name.")
        language, region = reading.locale
        with self._assets.lent(template.folder) as paths:
            wishes = {
                "language": language,
                "region": region,
                "paper": "us-letter" if params.paper == "letter" else params.paper,
                "logo": logo,
                "color": params.color or None,
                "format": params.format,
                "fields": self._defaults,
            }
            pdf = compile_pdf(template, {**inputs, "params": wishes}, paths, params.format == "pdfua-1", self._date)
        self._work.limits.enforce("pages", pdf.page_count, f"The PDF of '{document.name}'")
        data = pdf.data
        if reading.attachments:
            from .attachments import embed

            data = embed(data, reading.attachments, self._date)
        made = document.derive(
            f"{document.stem}.pdf", self._work.keep(data), media_type="application/pdf", page_count=pdf.page_count
        )
        return made.with_findings(*reading.findings, *pdf.findings)
