"""Exports a loaded workbook with room for all its printed cells, and reports what the author left off the pages."""

from collections.abc import Callable, Iterator

from .....model.document import Finding
from .....model.failure import Fault, listed
from .....model.paper import PageSetup
from ..loaded_document import ExportResult, LoadedDocument
from .fit_cells import fit_cells
from .grid import allow_changes
from .headers import fix_header_fields
from .page_style import PageStyle
from .sheet import Sheet, column_name, is_marked_for_printing, runs
from .trial_export import TrialExport, is_blank
from .values import check_formulas, spell_out_booleans
from .xlsx import is_without_cells

_SMALL_WORKBOOK = 2000
"""A workbook of up to this many cells gets a trial export. A larger one is measured first, and exported once."""
_MAX_LISTED = 8


def export_workbook(loaded: LoadedDocument) -> ExportResult:
    file, params, name = loaded.file, loaded.params, loaded.file.name
    sheets, hidden = _read_sheets(loaded)
    for sheet in sheets:
        spell_out_booleans(sheet)
    pages = {sheet: PageStyle(sheet) for sheet in sheets}
    setup = PageSetup.parse(params.paper, params.landscape, params.margins)
    trial = None
    if setup != PageSetup() or params.fit != "auto":
        allow_changes(loaded.model)
        for page in pages.values():
            page.set_up(setup, params.fit)
    elif sum(len(cells) for sheet in sheets for cells in sheet.printed.values()) <= _SMALL_WORKBOOK:
        trial = TrialExport(loaded.export())
    if _repair(pages, trial) or not trial:
        loaded.export()
        shown = loaded.shown_text()
    else:
        shown = trial.text

    findings = list(_report_unprinted(sheets, hidden, name))
    if findings and not any(cells for sheet in sheets for cells in sheet.printed.values()) and is_blank(loaded.target):
        message = " ".join([f"Nothing in '{name}' is printed.", *(finding.message for finding in findings)])
        raise Fault("text-lost", message, "Show the sheets, rows and columns that are wanted, or clear the print area.")
    # If LibreOffice found no cells in a file that has some, the file's own strings show that text is lost.
    is_loaded = hidden or any(sheet.cells for sheet in sheets) or is_without_cells(file.package)
    texts = dict.fromkeys(text for sheet in sheets for text in sheet.texts())
    expected = "\n".join(texts) if is_loaded else loaded.stored_text
    file.findings += findings
    if "###" in shown and "###" not in expected:
        file.report("text-missing", f"Some numbers of '{name}' do not fit their cells, which show ### instead.")
    check_formulas(file, sheets, shown)
    return ExportResult(expected, shown)


def _read_sheets(loaded: LoadedDocument) -> tuple[list[Sheet], list[str]]:
    """Returns the sheets that are shown, and the names of those that are hidden."""
    container = loaded.model.getSheets()
    sheets = {name: container.getByIndex(index) for index, name in enumerate(container.getElementNames())}
    hidden = [name for name, api in sheets.items() if not api.getPropertyValue("IsVisible")]
    for name in hidden:
        if sheets[name].getPrintAreas():
            sheets[name].setPrintAreas(())  # LibreOffice would print them, although their sheet is hidden.
    # Old versions of OpenOffice mark no sheet for printing. LibreOffice then prints them all.
    none_is_marked = not any(map(is_marked_for_printing, sheets.values()))
    return [Sheet(loaded, api, name, none_is_marked) for name, api in sheets.items() if name not in hidden], hidden


def _repair(pages: dict[Sheet, PageStyle], trial: TrialExport | None) -> bool:
    """Repairs all sheets, or those that look wrong in the trial. Returns whether anything was changed."""
    is_changed = False
    for sheet, page in pages.items():
        if sheet.printed and (not trial or trial.may_be_cut(sheet, page)):
            is_changed |= fit_cells(sheet, page)
        if not trial or trial.may_show_conversion_details(sheet):
            is_changed |= fix_header_fields(sheet, page)
    return is_changed


def _report_unprinted(sheets: list[Sheet], hidden: list[str], name: str) -> Iterator[Finding]:
    if hidden:
        yield Finding("sheets-hidden", f"Hidden sheets of '{name}' have no page: {', '.join(hidden)}.")
    left_out = {sheet.name: ", ".join(_places_left_out(sheet)) for sheet in sheets}
    if places := [f"in the sheet '{sheet}', {what}" for sheet, what in left_out.items() if what]:
        message = f"'{name}' has cells that its author chose not to print: {listed(places, _MAX_LISTED, '; ')}."
        yield Finding("text-hidden", message)


def _places_left_out(sheet: Sheet) -> Iterator[str]:
    if sheet.hidden_rows:
        yield f"hidden or filtered rows ({_format_ranges(sheet.hidden_rows, lambda row: str(row + 1))})"
    if sheet.hidden_columns:
        yield f"hidden columns ({_format_ranges(sheet.hidden_columns, column_name)})"
    if sheet.has_invisible_text:
        yield "texts whose number format hides them"
    if sheet.has_cells_outside:
        yield "cells outside the print area" if sheet.print_areas else "all cells"


def _format_ranges(numbers: set[int], name_of: Callable[[int], str]) -> str:
    spans = [name_of(first) if first == last else f"{name_of(first)}-{name_of(last)}" for first, last in runs(numbers)]
    return listed(spans, _MAX_LISTED)
