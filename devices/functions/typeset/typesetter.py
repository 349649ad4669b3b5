"""The step from plain data to a stored PDF, for one document with its job's parameters and assets."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property, lru_cache

from ....model.document import Blob, Document
from ....model.failure import Fault
from ....model.function import Work
from ...formats.templates.compiler import Inputs, compile_pdf
from ...formats.templates.template import Template
from . import TypesetParams
from .assets import AssetFolder
from .content.records import Fields, parse_defaults
from .readers import ReaderContext

BYTES_PER_PAGE = 2_000
"""For the page count of a deferred document, which only sets its deadline and so errs towards many."""


class Typesetter:
    def __init__(self, document: Document, params: TypesetParams, work: Work) -> None:
        self.document = document
        self.params = params
        self.work = work
        self.defaults = parse_defaults(params.fields)
        self._date = date_of(document)

    @cached_property
    def assets(self) -> AssetFolder:
        """Not prepared for content that is deferred, since that may take longer than the first stage has."""
        return _assets((*self.work.assets.items(), *annexed(self.document, "assets/").items()), self.work)

    def make_pdf(self, template: Template, content: Mapping[str, object], reading: ReaderContext) -> Document:
        """`content` has what the template imports as `data` and `labels`."""
        inputs = Inputs(content, template_params(reading, self.defaults), self.assets, self._date)
        pdf = compile_pdf(template, inputs, accessible=self.params.format == "pdfua-1")
        self.work.limits.enforce("pages", pdf.page_count, f"The PDF of '{self.document.name}'")
        data = pdf.data
        if reading.attachments:
            from .attachments import embed

            data = embed(data, reading.attachments, self._date)
        name, file = f"{self.document.stem}.pdf", self.work.keep(data)
        made = self.document.derive(name, file, media_type="application/pdf", page_count=pdf.page_count)
        return made.with_findings(*reading.findings, *pdf.findings)


def template_params(reading: ReaderContext, fields: Fields) -> dict[str, object]:
    params = reading.params
    logo = reading.assets.find(params.logo or "logo")
    if params.logo and not logo:
        raise Fault("missing-asset", f"The logo '{params.logo}' was not sent.", "Send it as an asset of that name.")
    language, region = reading.locale
    return {
        "language": language,
        "region": region,
        "paper": "us-letter" if params.paper == "letter" else params.paper,
        "logo": logo,
        "color": params.color or None,
        "format": params.format,
        "fields": fields,
    }


def date_of(document: Document) -> datetime:
    """The day on which the job was accepted, so that neither a retry nor the cache ever gives another."""
    day = str(document.facts.get("accepted_on") or datetime.now(UTC).date())
    return datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)


def annexed(document: Document, folder: str) -> dict[str, Blob]:
    return {name.removeprefix(folder): file for name, file in document.annexes.items() if name.startswith(folder)}


@lru_cache(maxsize=4)
def _assets(files: tuple[tuple[str, Blob], ...], work: Work) -> AssetFolder:
    """Kept, since all contents of a command have the same."""
    return AssetFolder({name: work.path(file) for name, file in files}, work.limits)
