"""Reports the embedded files that hold something which the pages do not show."""

import struct

from lxml import etree

from .....model.document import Document
from .....model.failure import Fault, listed
from .....model.function import Work
from ....formats.media_types import media_type_of
from ....formats.office.compound_file import BROKEN_OLE, CompoundFile
from ....formats.office.embedded.files import embedded_files
from ....formats.office.embedded.ole_objects import OfficeObjectFile
from ....formats.office.flat_xml import parse_flat_xml
from ....formats.office.media_types import FILTERS, ODF, XLS
from ....formats.office.package import Package
from ....formats.office.records import biff_records
from ....formats.text_check import compare
from ..office_file import OfficeFile, open_office_file
from ..stored_text.reading import read_stored_text

_MAX_EXAMINED_BYTES = 1 << 20
"""A larger file is assumed to hold more than fits on a page."""

# [MS-XLS]: the types of records. That of a cell with a value starts with its row and its column.
_START, _SHOWN_RANGE, _SEVERAL_NUMBERS = 0x0809, 0x00DE, 0x00BD
_VALUES = {0x0006, 0x00FD, 0x0203, 0x0204, 0x0205, 0x027E, _SEVERAL_NUMBERS}
_SHEET = b"\x10\0"
"""The kind in the `_START` record of a worksheet. A chart on it starts with another."""

_Cell = tuple[int, int]
"""A row and a column."""


def check_embedded_files(file: OfficeFile, shown: str) -> None:
    if (unpacked := file.document.facts.get("unpacked")) == "all":
        return
    icons, partial = list[str](), list[str]()
    for embedded in embedded_files(file.path, file.document, file.work.limits):
        if not embedded.in_place:
            icons.append(embedded.name)
        elif not _is_shown_whole(embedded, file.document, shown, file.work):
            partial.append(embedded.name)
    subject = f"The files embedded in '{file.name}'"
    if icons and not unpacked:
        file.report("object-not-converted", f"{subject} are shown only as an icon: {listed(icons)}.")
    if partial:
        file.report("object-not-converted", f"{subject} may hold more than its pages show of them: {listed(partial)}.")


def _is_shown_whole(file: OfficeObjectFile, document: Document, shown: str, work: Work) -> bool:
    """Returns whether the pages show everything in an embedded file. In doubt, it returns False."""
    try:
        if len(content := file.read()) > _MAX_EXAMINED_BYTES:
            return False
        (path := work.scratch / "object").write_bytes(content)
        media_type = media_type_of(path, file.name)
        if media_type == XLS:
            return _is_xls_shown_whole(content)
        with open_office_file(path, document.with_facts(media_type=media_type), work) as inner:
            if "xl/workbook.xml" in (package := inner.package):
                return _is_xlsx_shown_whole(package)
            if media_type == f"{ODF}.spreadsheet":
                text = _cell_text(package.xml("content.xml"))
            elif file.name.endswith(".fods"):
                text = _cell_text(parse_flat_xml(path))
            elif media_type in FILTERS and not file.name.endswith(".xlsb"):
                text = read_stored_text(inner)
            else:
                return False
        return bool(text.strip()) and not compare(text, shown).letters
    except (*BROKEN_OLE, Fault):
        return False


def _cell_text(root: etree.Element | None) -> str:
    """Returns the text of the cells. OpenDocument stores each value as it is shown."""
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
    return _are_within(cells, cell(corners[0]), cell(corners[-1]))


def _is_xls_shown_whole(content: bytes) -> bool:
    with CompoundFile(content) as ole:
        workbook = ole.read_stream("Workbook")
    sheets: list[list[_Cell]] = []
    shown, is_worksheet = None, False
    for kind, start, end in biff_records(workbook):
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
    return shown is not None and _are_within(sheets, *shown)


def _are_within(sheets: list[list[_Cell]], first: _Cell, last: _Cell) -> bool:
    """Returns whether all values are on one sheet, within the range that Excel drew."""
    filled = [cells for cells in sheets if cells]
    inside = (first[0] <= row <= last[0] and first[1] <= column <= last[1] for cells in filled for row, column in cells)
    return len(filled) <= 1 and all(inside)
