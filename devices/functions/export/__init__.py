"""Merges, splits and finishes PDFs."""

from typing import Annotated, Literal

from msgspec import Meta

from ....model.function import Function, Operation, Params
from ...formats.declarations import CONVERTED_FACTS, PDF, PDF_FACTS, Pages, survey

Metadata = Annotated[str, Meta(max_length=2000, description="A value for the PDF's metadata.")]


class ExportParams(Params, frozen=True):
    format: Annotated[Literal["pdf", "pdfa-2b", "pdfa-3b"], Meta(description="The kind of PDF.")] = "pdf"
    pages: Pages = ""
    split: Annotated[int, Meta(ge=0, description="The number of pages in each file. 0 gives one file.")] = 0
    bookmarks: Annotated[bool, Meta(description="Gives each of several inputs a bookmark above its own.")] = True
    title: Metadata = ""
    author: Metadata = ""
    subject: Metadata = ""
    keywords: Metadata = ""


_KEPT = ("confidence", "separator", "source_pages", "verified_by")
"""These facts say how a document was read and verified, which stays true in another format."""

FUNCTION = Function(
    "export",
    (
        Operation("export", f"{__name__}.finish:export", ExportParams, (PDF,), PDF_FACTS, whole=True, keeps=_KEPT),
        Operation("bind", f"{__name__}.bind:bind", accepts=(PDF,), gives=CONVERTED_FACTS, whole=True),
    ),
    survey=lambda settings: survey("pikepdf", "pymupdf"),
    tasks_per_engine=10_000,
)
