"""Changes a copy of a workbook so that LibreOffice shows the saved results and does not calculate them again.

LibreOffice has no setting for this. It always recalculates volatile functions, such as TODAY, and all that depends
on them, and it builds pivot tables again in its own layout. So each formula that has a saved result becomes a plain
value, and each pivot table becomes plain cells. Two kinds of formula stay: one without a result, which LibreOffice
then calculates, and HYPERLINK, which makes a link in the PDF.

The protection of sheets is removed too, since it would forbid us to make room for cells that are cut off.
"""

import re

from ....formats.office.media_types import XLS
from ..office_file import OfficeFile
from . import xls, xlsb, xlsx

_PIVOT_TABLE = re.compile(rb'<Relationship\s[^<>]*/pivotTable"[^<>]*/>')

_ODF_FORMULA_CELL = re.compile(rb"<table:(?:covered-)?table-cell\s[^<>]*?\btable:formula=(?:\"[^\"]*\"|'[^']*')[^<>]*>")
_ODF_FORMULA = re.compile(
    rb"""\s(?:table:formula|table:number-matrix-\w+-spanned)=(?:"[^"]*"|'[^']*')"""
    rb'|\s(?:office:string-value=""|calcext:value-type="error")'  # Without these, an error is shown by its text.
)
_ODF_RESULT = re.compile(rb"""office:(?:value=["'](?!0["'])|(?:string|date|time|boolean)-value=|value-type=.string)""")
_ODF_EMPTY_TEXT = re.compile(rb"\s*<text:p/>")
_ODF_DATE_IN_CELL = re.compile(rb"</?text:(?:date|time)\b[^<>]*>")
_ODF_WITHOUT_STYLE = re.compile(
    rb'<table:table-cell(?![^<>]*table:style-name)(?=[^<>]*office:value-type="(?:date|time|boolean|percentage)")'
)
_ODF_PROTECTION = re.compile(rb'(<table:table\s[^<>]*?)table:protected="true"')

_EXCEL_2003_FORMULA = re.compile(rb'\s(?:ss:)?Formula="(?!=HYPERLINK\()[^"]*"(?=[^<>]*>\s*<(?:ss:)?Data\b[^<>]*[^/]>)')
_EXCEL_2003_OTHERS = re.compile(rb'\s(?:ss:)?(?:ArrayRange="[^"<>]*"|Protected="1")(?=[^<>]*>)')


def keep_stored_values(file: OfficeFile) -> None:
    if "xl/workbook.xml" in (package := file.package):
        xlsx.keep_stored_values(package, file.work.limits)
    elif "xl/workbook.bin" in package:
        for name in package.names(r"xl/worksheets/(?!binaryIndex)[^/]+\.bin"):
            package.update(name, xlsb.with_stored_values)
    elif b"spreadsheet" in package.read("mimetype"):
        package.update("content.xml", _repair_odf)
    elif file.media_type == XLS:
        xls.keep_stored_values(file)
    elif file.media_type.endswith("flat-xml"):
        if b"<office:spreadsheet" in (content := file.path.read_bytes()):
            file.rewrite(_repair_odf(content))
        elif b"urn:schemas-microsoft-com:office:spreadsheet" in content:
            file.rewrite(_EXCEL_2003_OTHERS.sub(b"", _EXCEL_2003_FORMULA.sub(b"", content)))
    if package.names(r"xl/pivotTables/.*"):
        for name in package.names(r"xl/worksheets/_rels/.*\.rels"):
            package.update(name, lambda relationships: _PIVOT_TABLE.sub(b"", relationships))


def _repair_odf(content: bytes) -> bytes:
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
    if b"default-cell-style-name" not in body:  # As pandas writes it. A date without any style would be a number.
        body = _ODF_WITHOUT_STYLE.sub(rb'\g<0> table:style-name="Default"', body)
    if b"hidden-and-protected" not in content:  # Such cells are hidden only while their sheet is protected.
        body = _ODF_PROTECTION.sub(rb"\1", body)
    return head + start + body
