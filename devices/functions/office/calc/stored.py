"""Changes a copy of a workbook so that LibreOffice shows the saved results and calculates nothing anew.

LibreOffice has no setting for this. It always recalculates volatile functions, such as TODAY, and all that depends
on them, and it builds pivot tables again in its own layout. So each formula that has a saved result becomes a plain
value, and each pivot table becomes plain cells. Two kinds of formula stay: one without a result, which LibreOffice
then calculates, and HYPERLINK, which makes a link in the PDF.

The protection of sheets is removed too, since it would forbid us to make room for cells that are cut off.
"""

import re
from pathlib import Path
from xml.parsers import expat

from ..package import Package
from . import xls, xlsb

_XLSX_FORMULA = re.compile(
    rb"(?P<cell><(?P<prefix>\w+:|)c\b[^<>]*>)\s*"
    rb"(?P<formula><(?P=prefix)f\b(?P<attributes>[^<>]*?)(?:/>|>(?P<code>[^<]*)</(?P=prefix)f>))\s*"
    rb"(?P<result><(?P=prefix)v\b[^<>]*?(?:/>|>(?P<value>[^<]*)</(?P=prefix)v>))?"
)
_XLSX_PROTECTION = re.compile(rb"<((?:\w+:)?sheetProtection)\b[^<>]*?(?:/>|>\s*</\1>)")
_XLSX_PIVOT_TABLE = re.compile(rb'<Relationship\s[^<>]*/pivotTable"[^<>]*/>')
_END_OF_CELLS = re.compile(rb"</(?:\w+:)?(?:sheetData|sst)>")
_XLSX_RULE = re.compile(rb"<(?:\w+:)?formula>[^<]*")
_XLSX_CLOCK = re.compile(rb"(?:TODAY|NOW)\(\)")
_SAVED_DAY = re.compile(rb"modified\b[^<>]*>(\d{4})-(\d\d)-(\d\d)")
_ASKS_FOR_CALCULATION = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_SHARED_INDEX = re.compile(rb'\bsi="(\d+)"')
_SHEET_SETTINGS = {
    *(b"worksheet", b"sheetPr", b"dimension", b"sheetViews", b"sheetView", b"selection", b"sheetFormatPr"),
    *(b"sheetData", b"phoneticPr", b"pageMargins", b"pageSetup", b"headerFooter"),
}
_ZEROS = (None, b"", b"0", b"0.0")

_ODF_FORMULA_CELL = re.compile(rb"<table:(?:covered-)?table-cell\s[^<>]*?\btable:formula=(?:\"[^\"]*\"|'[^']*')[^<>]*>")
_ODF_FORMULA = re.compile(
    rb"""\s(?:table:formula|table:number-matrix-\w+-spanned)=(?:"[^"]*"|'[^']*')"""
    rb'|\s(?:office:string-value=""|calcext:value-type="error")'  # Without these, an error is shown by its text.
)
_ODF_RESULT = re.compile(rb"""office:(?:value=["'](?!0["'])|(?:string|date|time|boolean)-value=|value-type=.string)""")
_ODF_EMPTY_TEXT = re.compile(rb"\s*<text:p/>")
_ODF_DATE_IN_CELL = re.compile(rb"</?text:(?:date|time)\b[^<>]*>")
_ODF_PROTECTION = re.compile(rb'(<table:table\s[^<>]*?)table:protected="true"')

_EXCEL_2003_FORMULA = re.compile(rb'\s(?:ss:)?Formula="(?!=HYPERLINK\()[^"]*"(?=[^<>]*>\s*<(?:ss:)?Data\b[^<>]*[^/]>)')
_EXCEL_2003_OTHERS = re.compile(rb'\s(?:ss:)?(?:ArrayRange="[^"<>]*"|Protected="1")(?=[^<>]*>)')


def keep_stored_values_in_package(package: Package) -> None:
    if "xl/workbook.xml" in package:
        _repair_xlsx(package)
    elif "xl/workbook.bin" in package:
        for name in package.names(r"xl/worksheets/(?!binaryIndex)[^/]+\.bin"):
            _update(package, name, xlsb.with_stored_values(package.read(name)))
    elif "content.xml" in package and "mimetype" in package and b"spreadsheet" in package.read("mimetype"):
        _update(package, "content.xml", _repaired_odf(package.read("content.xml")))
    if package.names(r"xl/pivotTables/.*"):
        for name in package.names(r"xl/worksheets/_rels/.*\.rels"):
            _update(package, name, _XLSX_PIVOT_TABLE.sub(b"", package.read(name)))


def with_stored_values(path: Path, media_type: str, folder: Path) -> Path:
    """For the formats that are not zip archives. Gives a copy in `folder`, or `path` if nothing has to change."""
    copy = folder / "stored-values"
    if media_type == "application/vnd.ms-excel":
        return copy if xls.copy_with_stored_values(path, copy) else path
    if media_type.endswith("flat-xml"):
        content = path.read_bytes()
        if b"<office:spreadsheet" in content:
            copy.write_bytes(_repaired_odf(content))
            return copy
        if b"urn:schemas-microsoft-com:office:spreadsheet" in content:
            copy.write_bytes(_EXCEL_2003_OTHERS.sub(b"", _EXCEL_2003_FORMULA.sub(b"", content)))
            return copy
    return path


def _update(package: Package, name: str, content: bytes) -> None:
    if content != package.read(name):
        package.write(name, content)


def _repair_xlsx(package: Package) -> None:
    """Libraries that cannot calculate write 0 as each result, and most then ask Excel to calculate the file."""
    workbook = package.read("xl/workbook.xml")
    for name in package.names(r"xl/[Ss]haredStrings\.xml"):
        _refuse_if_broken(package, name, package.read(name))
    is_from_a_library = b"fileVersion" not in workbook
    for number, name in enumerate(sorted(package.names(r"xl/(?:worksheets/[^/]+|sheet\w*)\.xml"))):
        sheet = original = package.read(name)
        if number and _is_bare(sheet):
            package.remove(name)  # LibreOffice takes 8 ms to read an empty sheet, and makes one of a missing part.
            continue
        _refuse_if_broken(package, name, sheet)
        if b"sheetProtection" in sheet:
            sheet = _XLSX_PROTECTION.sub(b"", sheet)
        if b"</f>" in sheet or b":f>" in sheet:
            zero_is_a_placeholder = bool(_ASKS_FOR_CALCULATION.search(workbook)) or (
                is_from_a_library and all(cell["value"] in _ZEROS for cell in _XLSX_FORMULA.finditer(sheet))
            )
            sheet = _without_xlsx_formulas(sheet, zero_is_a_placeholder)
        if b"cfRule" in sheet and _XLSX_CLOCK.search(sheet):
            sheet = _with_rules_of_the_saved_day(sheet, package)
        if sheet != original:
            package.write(name, sheet)


def _is_bare(sheet: bytes) -> bool:
    """Whether the sheet has nothing but settings, like the second and third of a new workbook of Excel 2010."""
    return b"<sheetData/>" in sheet and _SHEET_SETTINGS.issuperset(re.findall(rb"<(\w+)", sheet))


def _refuse_if_broken(package: Package, name: str, markup: bytes) -> None:
    """LibreOffice stops reading at an error in the XML, and prints the cells before it as if they were all."""
    parser = expat.ParserCreate()  # It builds no tree, so it is quick.
    try:
        parser.Parse(markup, True)
    except (expat.ExpatError, ValueError, LookupError):  # The last two are for encodings that it lacks.
        if markup and not _END_OF_CELLS.search(markup, 0, parser.ErrorByteIndex):
            package.xml(name)  # This fails, and names the error.


def _with_rules_of_the_saved_day(sheet: bytes, package: Package) -> bytes:
    """A conditional format has no stored result. One that marks what is overdue is to mark what was overdue then."""
    parts = (each.target for each in package.relationships("") if each.kind == "core-properties")
    saved = next((_SAVED_DAY.search(package.read(name)) for name in parts if name in package), None)
    if not saved:
        return sheet
    day = b"DATE(%s,%s,%s)" % saved.groups()
    sheet = _XLSX_RULE.sub(lambda rule: _XLSX_CLOCK.sub(day, rule[0]), sheet)
    return sheet.replace(b' type="timePeriod"', b' type="expression"')  # Such a rule also has its formula.


def _without_xlsx_formulas(sheet: bytes, zero_is_a_placeholder: bool) -> bytes:
    def has_result(cell: re.Match[bytes]) -> bool:
        if cell["value"] in _ZEROS and zero_is_a_placeholder:
            return False
        return bool(cell["value"] or (cell["result"] and b't="str"' in cell["cell"]))

    def shared_index(cell: re.Match[bytes]) -> bytes | None:
        found = _SHARED_INDEX.search(cell["attributes"])
        return found[1] if found else None

    def stays(cell: re.Match[bytes]) -> bool:
        return not has_result(cell) or (cell["code"] or b"").startswith(b"HYPERLINK(")

    # Only the first of the cells that share a formula holds its text.
    still_shared = {shared_index(cell) for cell in _XLSX_FORMULA.finditer(sheet) if stays(cell)} - {None}

    def replacement(cell: re.Match[bytes]) -> bytes:
        if not has_result(cell):
            return cell["cell"] + cell["formula"]
        if stays(cell) or (cell["code"] and still_shared and shared_index(cell) in still_shared):
            return cell[0]
        return cell["cell"] + cell["result"]

    return _XLSX_FORMULA.sub(replacement, sheet)


def _repaired_odf(content: bytes) -> bytes:
    def without_formula(cell: re.Match[bytes]) -> bytes:
        tag = cell[0]
        # LibreOffice gives a formula whose result is an empty text no type, and an empty paragraph.
        has_result = b"office:value-type" in tag or _ODF_EMPTY_TEXT.match(content, cell.end())
        return _ODF_FORMULA.sub(b"", tag) if has_result and b"=HYPERLINK(" not in tag else tag

    # A file with nothing but zeros for results has not been calculated.
    if b"table:formula" in content and any(_ODF_RESULT.search(tag) for tag in _ODF_FORMULA_CELL.findall(content)):
        content = _ODF_FORMULA_CELL.sub(without_formula, content)
    head, start, body = content.partition(b"<office:body")
    body = _ODF_DATE_IN_CELL.sub(b"", body)
    if b"hidden-and-protected" not in content:  # Such cells are hidden only while their sheet is protected.
        body = _ODF_PROTECTION.sub(rb"\1", body)
    return head + start + body
