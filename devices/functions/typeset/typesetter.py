"""Turns plain data into a stored PDF, for one document with its job's parameters and assets."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

from ....model.document import Blob, Document
from ....model.failure import Fault
from ....model.function import Work
from ...formats.templates.compiler import TemplateInputs, TemplateParams, compile_template, job_date
from ...formats.templates.template import Template
from . import TypesetParams
from .assets import AssetFolder
from .content.records import parse_defaults
from .readers import ReaderContext

BYTES_PER_PAGE = 2_000
"""Estimates the page count of a deferred document. The count only sets a deadline, so the estimate is generous."""


class Typesetter:
    def __init__(self, document: Document, params: TypesetParams, work: Work, assets: Mapping[str, Blob]) -> None:
        self.document = document
        self.params = params
        self.work = work
        self.defaults = parse_defaults(params.fields)
        self._asset_files = assets
        self._date = job_date(document)

    @cached_property
    def assets(self) -> AssetFolder:
        """The assets are prepared on first use, because that could exceed the timeout of the stage that defers them."""
        return _asset_folder(tuple(self._asset_files.items()), self.work)

    def make_pdf(self, template: Template, content: Mapping[str, object], context: ReaderContext) -> Document:
        """Compiles the template and stores the PDF. `content` has what the template imports as `data` and `labels`."""
        inputs = TemplateInputs(content, self._template_params(context), self.assets.files, self._date)
        pdf = compile_template(template, inputs)
        self.work.limits.enforce("pages", pdf.page_count, f"The PDF of '{self.document.name}'")
        data = pdf.data
        if context.attachments:
            # Most engines never attach a file, and importing pikepdf would cost each of them 50 ms and 10 MB.
            from ...formats.pdf.attachments import embed_files

            data = embed_files(data, context.attachments, self._date)
        name, file = f"{self.document.stem}.pdf", self.work.keep(data)
        result = self.document.derive(name, file, media_type="application/pdf", page_count=pdf.page_count)
        return result.with_findings(*context.findings, *pdf.findings)

    def _template_params(self, context: ReaderContext) -> TemplateParams:
        params = self.params
        logo = self.assets.find(params.logo or "logo")
        if params.logo and not logo:
            raise Fault("missing-asset", f"The logo '{params.logo}' was not sent.", "Send it as an asset of that name.")
        paper = "us-letter" if params.paper == "letter" else params.paper
        return TemplateParams(*context.locale, paper, logo, params.color or None, params.format, self.defaults)


@lru_cache(maxsize=4)
def _asset_folder(files: tuple[tuple[str, Blob], ...], work: Work) -> AssetFolder:
    """The folder is cached, because all contents of a command have the same assets."""
    return AssetFolder({name: work.path(file) for name, file in files}, work.limits)
