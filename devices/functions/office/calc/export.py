"""Exports a loaded workbook, with room for all its printed cells, and says what the author left off the pages."""

from collections.abc import Callable, Iterator
from typing import Any

from .....model.document import Finding
from .....model.failure import Fault, listed
from .....model.paper import PageSetup
from ..libreoffice import LibreOffice
from ..loaded import Exported, Loaded
from .grid import allow_changes
from .headers import fix_header_fields
from .page import Page
from .room import make_room
from .sheet import Sheet, column_name, is_marked_for_printing, runs
from .trial import Trial, is_blank
from .values import check_formulas, spell_out_booleans
from .xlsx import is_without_cells

_SMALL_WORKBOOK = 2000
"""Up to so many cells, a workbook is exported on trial. A larger one is measured first, and exported once."""
_MOST_NAMED = 8


def export_workbook(loaded: Loaded) -> Exported:
    model, office, export, params, name = loaded.model, loaded.office, loaded.export, loaded.params, loaded.name
    sheets, hidden = _read_sheets(model)
    for sheet in sheets:
        spell_out_booleans(sheet, model, office)
    pages = {sheet: Page(model, sheet) for sheet in sheets}
    setup = PageSetup.parse(params.paper, params.landscape, params.margins)
    trial = None
    if setup != PageSetup() or params.fit != "auto":
        allow_changes(model)
        for page in pages.values():
            page.set_up(setup, params.fit)
    elif sum(len(cells) for sheet in sheets for cells in sheet.printed.values()) <= _SMALL_WORKBOOK:
        trial = Trial(export())
    if _repair(pages, trial, model, office) or not trial:
        export()
        shown = loaded.shown_text()
    else:
        shown = trial.text

    findings = list(_not_printed(sheets, hidden, name))
    if findings and not any(cells for sheet in sheets for cells in sheet.printed.values()) and is_blank(loaded.target):
        message = " ".join([f"Nothing in '{name}' is printed.", *(finding.message for finding in findings)])
        raise Fault("text-lost", message, "Show the sheets, rows and columns that are wanted, or clear the print area.")
    # If LibreOffice found no cells in a file that has some, the file's own strings show that text is lost.
    is_loaded = hidden or any(sheet.cells for sheet in sheets) or is_without_cells(loaded.path)
    texts = dict.fromkeys(text for sheet in sheets for text in sheet.texts())
    expected = "\n".join(texts) if is_loaded else loaded.stored_text
    if "###" in shown and "###" not in expected:
        message = f"Some numbers of '{name}' do not fit their cells, which show ### instead."
        findings.append(Finding("text-missing", message))
    return Exported(expected, shown, [*findings, *check_formulas(sheets, shown, name)])


def _read_sheets(model: Any) -> tuple[list[Sheet], list[str]]:
    """The sheets that are shown, and the names of those that are hidden."""
    container = model.getSheets()
    sheets = {name: container.getByIndex(index) for index, name in enumerate(container.getElementNames())}
    hidden = [name for name, api in sheets.items() if not api.getPropertyValue("IsVisible")]
    for name in hidden:
        if sheets[name].getPrintAreas():
            sheets[name].setPrintAreas(())  # LibreOffice would print them, although their sheet is hidden.
    # Old versions of OpenOffice mark no sheet for printing. LibreOffice then prints them all.
    none_is_marked = not any(map(is_marked_for_printing, sheets.values()))
    return [Sheet(api, name, none_is_marked) for name, api in sheets.items() if name not in hidden], hidden


def _repair(pages: dict[Sheet, Page], trial: Trial | None, model: Any, office: LibreOffice) -> bool:
    """Looks at all sheets, or at those that the trial gives reason to. Says whether anything was changed."""
    is_changed = False
    folder = model.getURL().split("/")[-2]
    for sheet, page in pages.items():
        if sheet.printed and (not trial or trial.may_be_cut(sheet, page)):
            is_changed |= make_room(sheet, page, model, office)
        if not trial or trial.may_show_this_conversion(sheet, folder):
            is_changed |= fix_header_fields(page, model, office)
    return is_changed


def _not_printed(sheets: list[Sheet], hidden: list[str], name: str) -> Iterator[Finding]:
    if hidden:
        yield Finding("sheets-hidden", f"Hidden sheets of '{name}' have no page: {', '.join(hidden)}.")
    left_out = {sheet.name: ", ".join(_places_left_out(sheet)) for sheet in sheets}
    if places := [f"in the sheet '{sheet}', {what}" for sheet, what in left_out.items() if what]:
        message = f"'{name}' has cells that its author chose not to print: {listed(places, _MOST_NAMED, '; ')}."
        yield Finding("text-hidden", message)


def _places_left_out(sheet: Sheet) -> Iterator[str]:
    if sheet.hidden_rows:
        yield f"hidden or filtered rows ({_spans(sheet.hidden_rows, lambda row: str(row + 1))})"
    if sheet.hidden_columns:
        yield f"hidden columns ({_spans(sheet.hidden_columns, column_name)})"
    if sheet.has_invisible_text:
        yield "texts whose number format hides them"
    if sheet.has_cells_outside:
        yield "cells outside the print area" if sheet.print_areas else "all cells"


def _spans(numbers: set[int], name_of: Callable[[int], str]) -> str:
    spans = [name_of(first) if first == last else f"{name_of(first)}-{name_of(last)}" for first, last in runs(numbers)]
    return listed(spans, _MOST_NAMED)
