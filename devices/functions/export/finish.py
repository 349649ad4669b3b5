# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The operation `export`: selects pages, divides them into files, and writes each file."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pikepdf
from msgspec.structs import replace

from ....model.document import Document, Value
from ....model.failure import Fault
from ....model.function import Work
from ....model.limits import Limits
from ...formats.declarations import PDF
from ...formats.page_ranges import parse_ranges
from ...formats.pdf.merging.merge import PdfMerger, PdfSection
from ...formats.pdf.saving import save_verified
from . import ExportParams

_STANDARD_INFO = {"/Title", "/Author", "/Subject", "/Keywords", "/Creator", "/Producer", "/CreationDate", "/ModDate"}


def export(documents: Sequence[Document], params: ExportParams, work: Work) -> Iterator[Document]:
    first = documents[0]
    if len(documents) == 1 and _needs_no_change(first, params, work):
        yield first
        return
    files = _plan_files(documents, params, work.limits)
    with PdfMerger(work) as merger:
        for number, sections in enumerate(files, 1):
            name = f"{first.stem}-{number:0{len(str(len(files)))}}.pdf" if params.split else f"{first.stem}.pdf"
            pdf, findings = merger.merge(sections)
            _set_metadata(pdf, params)
            target = work.scratch / "exported.pdf"
            if params.format == "pdf":
                save_verified(pdf, target, name)
            else:
                from .pdfa.archive import write_archival  # It takes long to import.

                flavour = params.format.removeprefix("pdfa-")
                parts_shown = all(document.facts.get("parts_shown") for document in documents)
                editor = write_archival(pdf, target, name, flavour, parts_shown)
                findings += editor.findings.values()
                if editor.text_changed and not editor.has_unreadable_text:
                    _check_text(sections, target, name, work)
            result = replace(first, findings=()).derive(name, work.keep(target), **_facts(first, sections))
            yield result.with_findings(*merger.inherited_findings(sections), *findings)


def _needs_no_change(document: Document, params: ExportParams, work: Work) -> bool:
    # A file that is already what was asked for keeps its bytes, and therefore its signatures.
    if document.pages or params != ExportParams(params.format, bookmarks=params.bookmarks):
        return False
    if params.format == "pdf":
        return True
    from .pdfa.archive import conforms

    with work.path(document.file).open("rb") as file:
        return conforms(file, params.format.removeprefix("pdfa-"))


def _facts(first: Document, sections: list[PdfSection]) -> dict[str, Value]:
    facts: dict[str, Value] = {"media_type": PDF, "page_count": sum(len(each.pages) for each in sections)}
    facts["signed"] = False
    if all(each.pages == list(each.document.page_numbers) and not each.document.pages for each in sections):
        facts["pages_without_text"] = sum(int(each.document.facts.get("pages_without_text", 0)) for each in sections)
    facts |= {key: first.facts[key] for key in ("source_type", "converter") if key in first.facts}
    if any(section.bookmark or section.document.facts.get("shows_name") for section in sections):
        facts["shows_name"] = True
    return facts


def _check_text(sections: list[PdfSection], result: Path, name: str, work: Work) -> None:
    """Compares the result's text with that of its sources, since making a PDF/A may redraw forms, fonts and pages."""
    import pymupdf  # A plain merge needs no MuPDF.

    from ...formats.pdf.opening import open_cached, open_pdf
    from ...formats.text_check import check_text, text_of

    expected: list[str] = []
    for section in sections:
        source = open_cached(section.document, work)
        # Annotations are left out: for one without an appearance, MuPDF makes up text such as "sign".
        for drawn in (source[number - 1].get_displaylist(annots=False) for number in section.pages):
            expected.append(pymupdf.TextPage(drawn.get_textpage(pymupdf.TEXT_MEDIABOX_CLIP)).extractText())
    with open_pdf(result, name, work.limits) as pdf:
        if loss := next(check_text("".join(expected), text_of(pdf.pages()), name), None):
            raise Fault("text-lost", loss.message, "Ask for the format pdf.")


def _plan_files(documents: Sequence[Document], params: ExportParams, limits: Limits) -> list[list[PdfSection]]:
    """Returns the sections of each result. `pages` counts through all the documents, as if they were one."""
    pages = [(index, number) for index, document in enumerate(documents) for number in document.page_numbers]
    what = f"'{documents[0].name}'" if len(documents) == 1 else "the inputs together"
    chosen = [pages[number - 1] for each in parse_ranges(params.pages, len(pages), what, limits) for number in each]
    size = params.split or len(chosen)
    files: list[list[PdfSection]] = []
    for start in range(0, len(chosen), size):
        by_document = groupby(chosen[start : start + size], key=itemgetter(0))
        runs = [(documents[index], [number for _, number in run]) for index, run in by_document]
        has_bookmarks = params.bookmarks and len(runs) > 1
        files.append([PdfSection(each, numbers, (each.stem,) if has_bookmarks else ()) for each, numbers in runs])
    return files


def _set_metadata(pdf: pikepdf.Pdf, params: ExportParams) -> None:
    given = {
        "dc:title": params.title,
        "dc:creator": [params.author] if params.author else "",
        "dc:description": params.subject,
        "pdf:Keywords": params.keywords,
    }
    if any(given.values()):
        with pdf.open_metadata(set_pikepdf_as_editor=False) as metadata:
            metadata.load_from_docinfo({key: value for key, value in pdf.docinfo.items() if key in _STANDARD_INFO})
            metadata.update({key: value for key, value in given.items() if value})
