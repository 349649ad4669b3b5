# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Exports a loaded workbook, with room for all its printed cells, and says what the author left off the pages.

Measuring the cells of a small workbook takes longer than exporting it. So it is exported first, and measured only if
that PDF shows signs of a cell that is cut off. A large workbook is measured first, and exported once.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pymupdf

from .....model.document import Finding
from .....model.failure import Fault
from .....model.paper import PageSetup
from ...inspect.fidelity import text_of
from .. import OfficeParams
from ..libreoffice import LibreOffice
from ..loaded import Loaded
from .grid import allow_changes
from .headers import fix_header_fields
from .page import Page
from .room import make_room
from .sheet import Sheet, runs

_SMALL_WORKBOOK = 2000
"""In cells."""
_NUMBER_TOO_WIDE = re.compile(r"#|\dE[+-]\d")
_CLIP = b"W* n"
_MOST_NAMED = 8


def export_workbook(
    model: Any, office: LibreOffice, export: Callable[[], Path], params: OfficeParams, name: str
) -> Loaded:
    """`export` writes the PDF of the model as it then is."""
    sheets, hidden = _read_sheets(model)
    texts = list(dict.fromkeys(text for sheet in sheets for text in sheet.texts()))
    setup = PageSetup.parse(params.paper, params.landscape, params.margins)
    is_set_up = setup != PageSetup() or params.fit != "auto"
    is_small = sum(len(cells) for sheet in sheets for cells in sheet.printed.values()) <= _SMALL_WORKBOOK
    tries_first = is_small and not is_set_up
    if not tries_first or _may_be_cut(export(), texts):
        pages = {sheet: Page(model, sheet) for sheet in sheets}
        if is_set_up:
            allow_changes(model)
            for page in pages.values():
                page.set_up(setup, params.fit)
        changes = [make_room(sheet, page, model, office) for sheet, page in pages.items() if sheet.printed]
        if any(changes):
            _forget_text_widths(model, office)
        styles = {page.style.getName(): page.style for page in pages.values()}
        changes += [fix_header_fields(style, model, office) for style in styles.values()]
        if any(changes) or not tries_first:
            export()
    findings = list(_not_printed(sheets, hidden, name))
    if findings and not any(sheet.printed for sheet in sheets) and _is_blank(export()):
        message = " ".join([f"Nothing in '{name}' is printed.", *(finding.message for finding in findings)])
        raise Fault("text-lost", message, "Show the sheets, rows and columns that are wanted, or clear the print area.")
    return Loaded("\n".join(texts), has_cells=bool(hidden) or any(sheet.cells for sheet in sheets), findings=findings)


def check_numbers(loaded: Loaded, shown: str, name: str) -> Iterator[Finding]:
    if loaded.has_cells and "###" in shown and "###" not in loaded.text:
        yield Finding("text-missing", f"Some numbers of '{name}' do not fit their cells, which show ### instead.")


def _read_sheets(model: Any) -> tuple[list[Sheet], list[str]]:
    """The sheets that are shown, and the names of those that are hidden."""
    sheets: list[Sheet] = []
    hidden: list[str] = []
    container = model.getSheets()
    for index, name in enumerate(container.getElementNames()):
        if (api := container.getByIndex(index)).getPropertyValue("IsVisible"):
            sheets.append(Sheet(api, name))
        else:
            hidden.append(name)
            if api.getPrintAreas():
                api.setPrintAreas(())  # LibreOffice would print them, although their sheet is hidden.
    return sheets, hidden


def _may_be_cut(path: Path, texts: Iterable[str]) -> bool:
    """LibreOffice clips each page once. It clips again for a cell that is cut off, and for a header or a footer."""
    with pymupdf.open(path) as pdf:
        if any(page.read_contents().count(_CLIP) > 1 for page in pdf):
            return True
        shown = text_of(pdf.pages())
    lines = set(shown.splitlines())
    unspaced = "".join(shown.split())
    is_lost = any(text not in lines and "".join(text.split()) not in unspaced for text in texts)
    return is_lost or bool(_NUMBER_TOO_WIDE.search(shown))


def _forget_text_widths(model: Any, office: LibreOffice) -> None:
    """LibreOffice 7.4 would add blank pages for texts that no longer run on. It measures again for a new printer."""
    model.setPrinter(office.properties({"Name": "another"}))


def _is_blank(path: Path) -> bool:
    with pymupdf.open(path) as pdf:
        return not any(page.get_bboxlog() for page in pdf)


def _not_printed(sheets: list[Sheet], hidden: list[str], name: str) -> Iterator[Finding]:
    if hidden:
        yield Finding("sheets-hidden", f"Hidden sheets of '{name}' have no page: {', '.join(hidden)}.")
    left_out = {sheet.name: ", ".join(_places_left_out(sheet)) for sheet in sheets}
    if places := [f"in the sheet '{sheet}', {what}" for sheet, what in left_out.items() if what]:
        message = f"'{name}' has cells that its author chose not to print: {_listed(places, '; ')}."
        yield Finding("text-missing", message)


def _places_left_out(sheet: Sheet) -> Iterator[str]:
    if sheet.hidden_rows:
        yield f"hidden or filtered rows ({_spans(sheet.hidden_rows, lambda row: str(row + 1))})"
    if sheet.hidden_columns:
        yield f"hidden columns ({_spans(sheet.hidden_columns, _column_name)})"
    if sheet.has_cells_outside:
        yield "cells outside the print area" if sheet.print_areas else "all cells"


def _spans(numbers: set[int], name_of: Callable[[int], str]) -> str:
    spans = [name_of(first) if first == last else f"{name_of(first)}-{name_of(last)}" for first, last in runs(numbers)]
    return _listed(spans, ", ")


def _listed(items: list[str], separator: str) -> str:
    more = f" and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return separator.join(items[:_MOST_NAMED]) + more


def _column_name(column: int) -> str:
    before, letter = divmod(column, 26)
    return (_column_name(before - 1) if before else "") + chr(ord("A") + letter)
