"""Finds the values that LibreOffice shows wrongly once it has loaded a workbook."""

import re
from collections.abc import Iterator
from itertools import islice

from ..office_file import OfficeFile
from .grid import allow_changes, format_cells
from .sheet import Sheet, column_name

_NOT_UNDERSTOOD = re.compile(r"#NAME\?|Err:5\d\d")
"""How LibreOffice shows a formula with a function that it lacks, or one that it cannot read."""
_NUMBER_RESULT = 1  # From FormulaResult.
_BOOLEAN = 1024  # From util.NumberFormat.
_MAX_EXAMINED, _MAX_LISTED = 500, 8


def spell_out_booleans(sheet: Sheet) -> None:
    """Gives booleans their format. LibreOffice reads them as `=TRUE()` and `=FALSE()`, and may show numbers."""
    if not any(value in (0, 1) for cells in sheet.printed.values() for value in cells.values()):
        return
    formulas = sheet.api.queryFormulaCells(_NUMBER_RESULT)
    if not formulas.hasElements():
        return
    search = formulas.createSearchDescriptor()
    search.setPropertyValue("SearchRegularExpression", True)
    search.setSearchString(r"^=(TRUE|FALSE)\(\)$")
    if booleans := formulas.findAll(search):
        model, default_locale = sheet.model, sheet.office.structure("com.sun.star.lang.Locale")()
        allow_changes(model)
        format_cells(model, booleans, NumberFormat=model.getNumberFormats().getStandardFormat(_BOOLEAN, default_locale))


def check_formulas(file: OfficeFile, sheets: list[Sheet], shown: str) -> None:
    """Reports the formulas that LibreOffice failed to calculate. An error that the author saved is not reported."""
    if not _NOT_UNDERSTOOD.search(shown):
        return
    if cells := ", ".join(islice((cell for sheet in sheets for cell in _not_understood(sheet)), _MAX_LISTED)):
        message = f"'{file.name}' has formulas without a stored result that LibreOffice cannot calculate"
        file.report("formula-not-calculated", f"{message}, such as {cells}. They show an error.")


def _not_understood(sheet: Sheet) -> Iterator[str]:
    errors = ((row, column) for column, cells in sheet.printed.items() for row in cells if cells[row] is None)
    for row, column in islice(errors, _MAX_EXAMINED):
        cell = sheet.api.getCellByPosition(column, row)
        # A saved error is loaded as a formula that is that error or, from an .xls file, as an empty formula.
        if _NOT_UNDERSTOOD.match(cell.getString()) and cell.getFormula()[:2] not in ("=#", "="):
            yield f"{sheet.name}!{column_name(column)}{row + 1}"
