"""Turns the formulas of an .xlsx file into their saved results, and chooses those that have to be calculated."""

import re
from html import escape, unescape
from string import ascii_uppercase
from xml.parsers import expat

from .....model.limits import Limits
from ....formats.office.package import Package

_SHEETS = r"xl/(?:worksheets/[^/]+|sheet\w*)\.xml"
_FORMULA = re.compile(
    rb"(?P<cell><(?P<prefix>\w+:|)c\b[^<>]*>)\s*"
    rb"(?P<formula><(?P=prefix)f\b(?P<attributes>[^<>]*?)(?:/>|>(?P<code>[^<]*)</(?P=prefix)f>))\s*"
    rb"(?P<result><(?P=prefix)v\b[^<>]*?(?:/>|>(?P<value>[^<]*)</(?P=prefix)v>))?"
)
_SHARED_INDEX = re.compile(rb'\bsi="(\d+)"')
_ZEROS = (None, b"", b"0", b"0.0")
_ASKS_FOR_CALCULATION = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_SAVED_BY_EXCEL = re.compile(rb'\brupBuild="(?!4505")')
"""Libraries that imitate Excel all give the build number of Excel 2007."""
_FUNCTION_OR_OTHER_WORKBOOK = re.compile(rb"[\w.]+(?=\()|\[\d+\]")
_PLAIN_FUNCTIONS = {
    *(b"SUM", b"SUMIF", b"SUMIFS", b"SUMPRODUCT", b"SUBTOTAL", b"PRODUCT", b"AVERAGE", b"MIN", b"MAX", b"ABS"),
    *(b"COUNT", b"COUNTA", b"COUNTIF", b"COUNTIFS", b"ROUND", b"ROUNDUP", b"ROUNDDOWN", b"CONCATENATE"),
    *(b"IF", b"IFERROR", b"ISBLANK", b"AND", b"OR", b"NOT", b"VLOOKUP", b"HLOOKUP", b"INDEX", b"MATCH"),
}
"""LibreOffice calculates these as Excel does, and their results depend only on the cells."""
_TABLE_TOTAL = re.compile(rb'(<c r="[A-Z]+(\d+)"[^<>]*><f>SUBTOTAL\(\d+,)(\[([^\[\]<]+)\]\)</f>)')
_PROTECTION = re.compile(rb"<((?:\w+:)?sheetProtection)\b[^<>]*?(?:/>|>\s*</\1>)")
_END_OF_CELLS = re.compile(rb"</(?:\w+:)?(?:sheetData|sst)>")
_END_OF_STRING = re.compile(rb"</(?:\w+:)?si>")
_USE_OF_STRING = re.compile(rb't="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<')
_CELL_CONTENT = re.compile(rb"<(?:\w+:)?(?:v|is)[\s>]")
_RULE = re.compile(rb"<(?:\w+:)?formula>[^<]*")
_CLOCK = re.compile(rb"(?:TODAY|NOW)\(\)")
_SAVED_DAY = re.compile(rb"modified\b[^<>]*>(\d{4})-(\d\d)-(\d\d)")
_SHEET_SETTINGS = {
    *(b"worksheet", b"sheetPr", b"dimension", b"sheetViews", b"sheetView", b"selection", b"sheetFormatPr"),
    *(b"sheetData", b"phoneticPr", b"pageMargins", b"pageSetup", b"headerFooter"),
}


def keep_stored_values(package: Package, limits: Limits) -> None:
    workbook = package.read("xl/workbook.xml")
    strings, text_size = b"", 0
    for name in package.names(r"xl/[Ss]haredStrings\.xml"):
        _refuse_if_broken(package, name, strings := package.read(name))
    string_sizes = list(map(len, _END_OF_STRING.split(strings)))
    for number, name in enumerate(sorted(package.names(_SHEETS))):
        sheet = original = package.read(name)
        if number and _is_bare(sheet):
            package.remove(name)  # LibreOffice takes 8 ms to read an empty sheet, and makes one of a missing part.
            continue
        _refuse_if_broken(package, name, sheet)
        # A small file can use one long string in thousands of cells.
        text_size += sum(string_sizes[n] for n in map(int, _USE_OF_STRING.findall(sheet)) if n < len(string_sizes))
        limits.enforce("unpacked_bytes", text_size, "The text in the workbook's cells")
        if b"sheetProtection" in sheet:
            sheet = _PROTECTION.sub(b"", sheet)
        if b"</f>" in sheet or b":f>" in sheet:
            sheet = _without_formulas(sheet, workbook)
        if b"<tablePart" in sheet and b"<f>SUBTOTAL(" in sheet:
            sheet = _with_table_names(sheet, name, package)
        if b"cfRule" in sheet and _CLOCK.search(sheet):
            sheet = _with_rules_of_the_saved_day(sheet, package)
        if sheet != original:
            package.write(name, sheet)


def is_without_cells(package: Package) -> bool:
    """Returns whether it is an .xlsx file whose sheets are all empty. It may still list strings of deleted cells."""
    return bool(package.names(_SHEETS)) and not package.search(_SHEETS, _CELL_CONTENT)


def _is_bare(sheet: bytes) -> bool:
    """Returns whether the sheet has nothing but settings, like the extra sheets of a new workbook of Excel 2010."""
    return b"<sheetData/>" in sheet and _SHEET_SETTINGS.issuperset(re.findall(rb"<(\w+)", sheet))


def _refuse_if_broken(package: Package, name: str, markup: bytes) -> None:
    """Fails for invalid XML. LibreOffice would stop at the error, and print the cells before it as if complete."""
    parser = expat.ParserCreate()  # It builds no tree, so it is quick.
    try:
        parser.Parse(markup, True)
    except (expat.ExpatError, ValueError, LookupError):  # The last two are for encodings that it lacks.
        if markup and not _END_OF_CELLS.search(markup, 0, parser.ErrorByteIndex):
            package.xml(name)  # This fails, and names the error.


def _without_formulas(sheet: bytes, workbook: bytes) -> bytes:
    """Removes the formulas whose saved results can be trusted.

    Two kinds of file have wrong results, and most of them ask Excel for a calculation. A library that cannot calculate
    writes 0 as each result. A program that fills in a workbook that Excel has saved leaves the old results in it.
    """
    asks = bool(_ASKS_FOR_CALCULATION.search(workbook))
    was_filled_in = asks and bool(_SAVED_BY_EXCEL.search(workbook))
    zero_is_a_placeholder = asks or (
        b"fileVersion" not in workbook and all(cell["value"] in _ZEROS for cell in _FORMULA.finditer(sheet))
    )
    # Only the first of the cells that share a formula holds its text.
    first_cells = (cell for cell in _FORMULA.finditer(sheet) if cell["code"]) if was_filled_in else ()
    shared = {index: cell["code"] for cell in first_cells if (index := _shared_index(cell))}

    def code_of(cell: re.Match[bytes]) -> bytes:
        return cell["code"] or shared.get(_shared_index(cell) or b"", b"")

    def has_result(cell: re.Match[bytes]) -> bool:
        if (zero_is_a_placeholder and cell["value"] in _ZEROS) or (was_filled_in and _is_plain(code_of(cell))):
            return False
        return bool(cell["value"] or (cell["result"] and b't="str"' in cell["cell"]))

    def stays(cell: re.Match[bytes]) -> bool:
        return not has_result(cell) or (cell["code"] or b"").startswith(b"HYPERLINK(")

    still_shared = {_shared_index(cell) for cell in _FORMULA.finditer(sheet) if stays(cell)} - {None}

    def replacement(cell: re.Match[bytes]) -> bytes:
        if not has_result(cell):
            return cell["cell"] + cell["formula"]
        if stays(cell) or (cell["code"] and still_shared and _shared_index(cell) in still_shared):
            return cell[0]
        return cell["cell"] + cell["result"]

    return _FORMULA.sub(replacement, sheet)


def _shared_index(cell: re.Match[bytes]) -> bytes | None:
    found = _SHARED_INDEX.search(cell["attributes"])
    return found[1] if found else None


def _is_plain(code: bytes) -> bool:
    return bool(code) and _PLAIN_FUNCTIONS.issuperset(_FUNCTION_OR_OTHER_WORKBOOK.findall(code))


def _with_table_names(sheet: bytes, name: str, package: Package) -> bytes:
    """Changes a total such as `SUBTOTAL(109,[Price])` to `SUBTOTAL(109,Table1[Price])`, which LibreOffice needs."""
    parts = package.related(name, "table").values()
    tables = {
        (table.get("ref", "").rpartition(":")[2].lstrip(ascii_uppercase), column.get("name")): table.get("displayName")
        for table in map(package.xml, parts)
        for column in table.iter("{*}tableColumn")
    }

    def with_name(total: re.Match[bytes]) -> bytes:
        last_row, column = total[2].decode(), unescape(total[4].decode(errors="replace"))
        return total[1] + escape(tables.get((last_row, column)) or "").encode() + total[3]

    return _TABLE_TOTAL.sub(with_name, sheet)


def _with_rules_of_the_saved_day(sheet: bytes, package: Package) -> bytes:
    """Replaces today with the day of saving in conditional formats, so that they mark what the author saw marked."""
    parts = package.related("", "core-properties").values()
    saved = next((_SAVED_DAY.search(package.read(name)) for name in parts), None)
    if not saved:
        return sheet
    day = b"DATE(%s,%s,%s)" % saved.groups()
    sheet = _RULE.sub(lambda rule: _CLOCK.sub(day, rule[0]), sheet)
    return sheet.replace(b' type="timePeriod"', b' type="expression"')  # Such a rule also has its formula.
