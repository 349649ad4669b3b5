# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Names the embedded files that hold something which the pages do not show."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import olefile
from lxml import etree

from ....model.document import Document, Finding
from ....model.failure import Fault, listed
from ....model.function import Work
from ...formats.media_types import media_type_of
from ...formats.office import flat_xml
from ...formats.office.media_types import FILTERS, ODF
from ...formats.office.ole import BROKEN_OLE, EmbeddedFile
from ...formats.office.package import Package, opened_package
from ...formats.text_check import compare
from ..inspect.office_files import embedded_files
from .calc.xls import records
from .source import read_source

_MOST_EXAMINED = 1 << 20
"""In bytes. A larger file is taken to hold more than fits on a page."""

# [MS-XLS]: the types of records. That of a cell with a value starts with its row and its column.
_START, _SHOWN_RANGE, _SEVERAL_NUMBERS = 0x0809, 0x00DE, 0x00BD
_VALUES = {0x0006, 0x00FD, 0x0203, 0x0204, 0x0205, 0x027E, _SEVERAL_NUMBERS}
_SHEET = b"\x10\0"
"""The kind in the `_START` record of a worksheet. A chart on it starts with another."""

_Cell = tuple[int, int]
"""A row and a column."""


def check_files(path: Path, document: Document, shown: str, work: Work) -> Iterator[Finding]:
    if document.facts.get("unpacked") == "all":
        return
    icons, partial = list[str](), list[str]()
    for file in embedded_files(path, document, work.limits):
        if not file.in_place:
            icons.append(file.name)
        elif not _is_shown_whole(file, document, shown, work):
            partial.append(file.name)
    if icons and not document.facts.get("unpacked"):
        message = f"The files embedded in '{document.name}' are shown only as an icon"
        yield Finding("object-not-converted", f"{message}: {listed(icons)}.")
    if partial:
        message = f"The files embedded in '{document.name}' may hold more than its pages show of them"
        yield Finding("object-not-converted", f"{message}: {listed(partial)}.")


def _is_shown_whole(file: EmbeddedFile, document: Document, shown: str, work: Work) -> bool:
    """Gives False where that cannot be told."""
    try:
        if len(content := file.read()) > _MOST_EXAMINED:
            return False
        (path := work.scratch / "object").write_bytes(content)
        media_type = media_type_of(path, file.name)
        if media_type == "application/vnd.ms-excel":
            return _is_xls_shown_whole(content)
        with opened_package(path, document, work.limits) as package:
            if package and "xl/workbook.xml" in package:
                return _is_xlsx_shown_whole(package)
            if package and media_type == f"{ODF}.spreadsheet":
                text = _cell_text(package.xml("content.xml")) if "content.xml" in package else ""
            elif file.name.endswith(".fods"):
                text = _cell_text(flat_xml.parsed(path))
            elif media_type in FILTERS and not file.name.endswith(".xlsb"):
                text = read_source(path, package, document.with_facts(media_type=media_type)).text
            else:
                return False
        return bool(text.strip()) and not compare(text, shown).letters
    except (*BROKEN_OLE, Fault):
        return False


def _cell_text(root: etree.Element | None) -> str:
    """OpenDocument stores each cell's value as it is shown."""
    paragraphs = root.iterfind(".//{*}table-cell/{*}p") if root is not None else ()
    return "\n".join("".join(map(str, each.itertext())) for each in paragraphs)


def _is_xlsx_shown_whole(package: Package) -> bool:
    def cell(address: str) -> _Cell:
        letters = address.rstrip("0123456789")
        return int(address.removeprefix(letters)), int(letters, 36)  # Columns only have to be in the right order.

    if (shown := package.xml("xl/workbook.xml").find("{*}oleSize")) is None:
        return False
    sheets = (package.xml(name).iter("{*}c") for name in package.names(r"xl/worksheets/[^/]+\.xml"))
    cells = [[cell(each.get("r", "")) for each in sheet if len(each)] for sheet in sheets]
    corners = shown.get("ref", "").split(":")
    return _lie_within(cells, cell(corners[0]), cell(corners[-1]))


def _is_xls_shown_whole(content: bytes) -> bool:
    with olefile.OleFileIO(io.BytesIO(content)) as ole:
        workbook = ole.openstream("Workbook").read()
    sheets: list[list[_Cell]] = []
    shown, is_worksheet = None, False
    for kind, start, end in records(workbook):
        data = workbook[start + 4 : end]
        if kind == _START and (is_worksheet := data[2:4] == _SHEET):
            sheets.append([])
        elif kind == _SHOWN_RANGE:
            top, bottom, left, right = struct.unpack_from("<2xHHBB", data)
            shown = (top, left), (bottom, right)
        elif kind in _VALUES and is_worksheet:
            row, column = struct.unpack_from("<HH", data)
            last_column = int.from_bytes(data[-2:], "little") if kind == _SEVERAL_NUMBERS else column
            sheets[-1] += [(row, column), (row, last_column)]
    return shown is not None and _lie_within(sheets, *shown)


def _lie_within(sheets: list[list[_Cell]], first: _Cell, last: _Cell) -> bool:
    """Whether all values are on one sheet, in the range that Excel drew."""
    filled = [cells for cells in sheets if cells]
    inside = (first[0] <= row <= last[0] and first[1] <= column <= last[1] for cells in filled for row, column in cells)
    return len(filled) <= 1 and all(inside)
