# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The operation `export`: chooses pages, cuts them into files, and writes each."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import pikepdf

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ..inspect import PDF
from ..inspect.pages import ranges
from . import ExportParams
from .merge import Merger, Section
from .written import write

_STANDARD_INFO = {"/Title", "/Author", "/Subject", "/Keywords", "/Creator", "/Producer", "/CreationDate", "/ModDate"}


def export(documents: Sequence[Document], params: ExportParams, work: Work) -> Iterator[Document]:
    first = documents[0]
    if len(documents) == 1 and not first.pages and params == ExportParams(bookmarks=params.bookmarks):
        yield first
        return
    pieces = _pieces(documents, params)
    with Merger(work) as merger:
        for number, sections in enumerate(pieces, 1):
            pdf, findings = merger.merge(sections)
            _describe(pdf, params)
            name = f"{first.stem}-{number:0{len(str(len(pieces)))}}.pdf" if params.split else f"{first.stem}.pdf"
            target = work.scratch / "exported.pdf"
            if params.format == "pdf":
                write(pdf, target, name)
            else:
                from .pdfa.archive import write_archival  # Its validator takes long to import.

                flavour, parts_shown = (
                    params.format.removeprefix("pdfa-"),
                    all(each.facts.get("parts_shown") for each in documents),
                )
                findings += write_archival(pdf, target, name, flavour, parts_shown)
                _check_text(sections, target, name, work)
            facts = {key: first.facts[key] for key in ("source_type", "converter") if key in first.facts}
            if any(section.bookmark or section.document.facts.get("shows_name") for section in sections):
                facts["shows_name"] = True
            made = first.derive(name, work.keep(target), media_type=PDF, page_count=len(pdf.pages), **facts)
            yield made.with_findings(*(each for section in sections for each in section.document.findings), *findings)


def _check_text(sections: list[Section], made: Path, name: str, work: Work) -> None:
    """Making a PDF/A may redraw forms, fonts and pages, so its text is compared with its sources'."""
    from ..inspect.fidelity import check_text, text_of

    expected = "".join(text_of(work.path(section.document.file), section.pages) for section in sections)
    for finding in check_text(expected, made, name, glyphs=False):
        raise Fault("text-lost", finding.message, "Ask for the format pdf.")


def _pieces(documents: Sequence[Document], params: ExportParams) -> list[list[Section]]:
    """The sections of each result. `pages` counts through all the documents, as if they were one."""
    pages = [(index, number) for index, document in enumerate(documents) for number in document.page_numbers]
    what = f"'{documents[0].name}'" if len(documents) == 1 else "the inputs together"
    chosen = [pages[number - 1] for each in ranges(params.pages, len(pages), what) for number in each]
    size = params.split or len(chosen)
    seen: set[int] = set()
    pieces: list[list[Section]] = []
    for start in range(0, len(chosen), size):
        runs = [(index, [page for _, page in run]) for index, run in groupby(chosen[start : start + size], _index)]
        pieces.append([])
        for index, numbers in runs:
            bookmark = (documents[index].stem,) if params.bookmarks and len(runs) > 1 else ()
            pieces[-1].append(Section(documents[index], numbers, bookmark, attachments=index not in seen))
            seen.add(index)
    return pieces


def _index(page: tuple[int, int]) -> int:
    return page[0]


def _describe(pdf: pikepdf.Pdf, params: ExportParams) -> None:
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
