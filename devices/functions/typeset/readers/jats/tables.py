"""Reads an XHTML or CALS table as cells at fixed positions, and estimates the widths of its columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ......model.xml import Element
from .....formats.xml_elements import children, invalid_content, local_name
from .nodes import Nodes, node

_MAX_COLUMNS = 200
_WORD = re.compile(r"[^\s/\-\u2e80-\uffef]{1,22}")
_FULL_WIDTH = re.compile(r"[\u2e80-\uffef]")


class _TableCell(NamedTuple):
    element: Element
    columns: range
    rows: range


def read_table(table: Element, text_of_cell: Callable[[Element], Nodes]) -> dict[str, Any]:
    """Returns the table's node. Its rows are emptied, so that whatever else it holds can be printed after it."""
    head, body, foot = _row_groups(table)
    names = _column_names(table)
    cells = [
        *_place_cells(head, 0, names),
        *_place_cells(body, len(head), names),
        *_place_cells(foot, len(head) + len(body), names),
    ]
    least, most = _widths(cells)
    shown = [
        {
            "c": text_of_cell(element),
            "at": {"x": columns.start, "y": rows.start, "colspan": len(columns), "rowspan": len(rows)},
            "align": element.get("align", ""),
            "head": rows.start < len(head) or local_name(element) == "th",
        }
        for element, columns, rows in cells
    ]
    for row in (*head, *body, *foot):
        row.clear(keep_tail=True)
    return node("table", cells=shown, least=least, most=most) | {"head-rows": len(head)}


def _row_groups(table: Element) -> list[list[Element]]:
    """Returns the rows of the head, the body and the foot, without those of nested tables."""
    groups: dict[str, list[Element]] = {"thead": [], "tbody": [], "tfoot": []}
    for row in table.iter("{*}tr", "{*}row"):
        if next(row.iterancestors("{*}table", "{*}array", "{*}tr", "{*}row")) is table:
            groups.get(local_name(next(row.iterancestors())), groups["tbody"]).append(row)
    return list(groups.values())


def _column_names(table: Element) -> dict[str, int]:
    """Returns the index of each named column. CALS counts from one in each group, unless a column has a `colnum`."""
    names: dict[str, int] = {}
    for group in (table, *table.iterfind("{*}tgroup")):
        number = 0
        for spec in group.iterchildren("{*}colspec"):
            number = _int_attribute(spec, "colnum") or number + 1
            if name := spec.get("colname"):
                names.setdefault(name, number - 1)
    return names


def _place_cells(rows: list[Element], top: int, names: dict[str, int]) -> Iterator[_TableCell]:
    """Puts each cell in the column that it names, or else the first free one. No cell spans past its group of rows."""
    free_from = defaultdict[int, int](int)  # For each column, the row below the last cell in it.
    for y, row in enumerate(rows, top):
        x = 0
        for cell in children(row):
            across, down = _spans(cell, names)
            x = max(x, names.get(cell.get("colname") or cell.get("namest") or "", 0))
            while x + across <= _MAX_COLUMNS and any(free_from[x + step] > y for step in range(across)):
                x += 1
            if x + across > _MAX_COLUMNS:
                raise invalid_content(cell, f"the table has more than {_MAX_COLUMNS} columns")
            placed = _TableCell(cell, range(x, x + across), range(y, min(y + down, top + len(rows))))
            free_from.update(dict.fromkeys(placed.columns, placed.rows.stop))
            yield placed
            x += across


def _spans(cell: Element, names: dict[str, int]) -> tuple[int, int]:
    """Returns how many columns and rows the cell covers."""
    named = names.get(cell.get("nameend", ""), 0) - names.get(cell.get("namest", ""), 0) + 1
    across = max(named, _int_attribute(cell, "colspan"), 1)
    return across, max(_int_attribute(cell, "rowspan"), _int_attribute(cell, "morerows") + 1)


def _int_attribute(element: Element, attribute: str) -> int:
    text = element.get(attribute, "")
    return int(text) if text.isdecimal() and len(text) < 9 else 0


def _widths(cells: list[_TableCell]) -> tuple[list[float], list[float]]:
    """Returns each column's least and greatest width in characters: those of its longest word and its longest text."""
    count = max((cell.columns.stop for cell in cells), default=1)
    least, most = [0.0] * count, [0.0] * count
    for element, columns, _ in cells:
        text = "".join(element.itertext()).strip()
        word = max(map(len, _WORD.findall(text)), default=2 if text else 0)
        length = min(len(text) + len(_FULL_WIDTH.findall(text)), 70)
        for column in columns:
            least[column] = max(least[column], (word + 2) / len(columns))
            most[column] = max(most[column], (length + 2) / len(columns))
    return [width or 1 for width in least], [width or 1 for width in most]
