"""An XHTML or CALS table as cells at fixed places, with the widths that its text asks for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ......model.xml import Element
from .....formats.xml_elements import children, local, misfit, place
from .nodes import Nodes, node

_MOST_COLUMNS = 200
_WORD = re.compile(r"[^\s/\-\u2e80-\uffef]{1,22}")
_FULL_WIDTH = re.compile(r"[\u2e80-\uffef]")


class _Cell(NamedTuple):
    element: Element
    columns: range
    rows: range


def read(table: Element, text_of_cell: Callable[[Element], Nodes]) -> dict[str, Any]:
    """Leaves the rows empty, so that what else the table holds can be set after it."""
    head, body, foot = _row_groups(table)
    names = _column_names(table)
    cells = [
        *_placed(head, 0, names),
        *_placed(body, len(head), names),
        *_placed(foot, len(head) + len(body), names),
    ]
    least, most = _widths(cells)
    shown = [
        {
            "c": text_of_cell(element),
            "at": {"x": columns.start, "y": rows.start, "colspan": len(columns), "rowspan": len(rows)},
            "align": element.get("align", ""),
            "head": rows.start < len(head) or local(element) == "th",
        }
        for element, columns, rows in cells
    ]
    for row in (*head, *body, *foot):
        row.clear(keep_tail=True)
    return node("table", cells=shown, least=least, most=most) | {"head-rows": len(head)}


def _row_groups(table: Element) -> list[list[Element]]:
    """The rows of the head, the body and the foot, without those of tables within."""
    groups: dict[str, list[Element]] = {"thead": [], "tbody": [], "tfoot": []}
    for row in table.iter("{*}tr", "{*}row"):
        if next(row.iterancestors("{*}table", "{*}array", "{*}tr", "{*}row")) is table:
            groups.get(local(next(row.iterancestors())), groups["tbody"]).append(row)
    return list(groups.values())


def _column_names(table: Element) -> dict[str, int]:
    """CALS numbers the columns of each group from one, unless a column has a number of its own."""
    names: dict[str, int] = {}
    for holder in (table, *table.iterfind("{*}tgroup")):
        number = 0
        for spec in holder.iterchildren("{*}colspec"):
            number = _count(spec, "colnum") or number + 1
            if name := spec.get("colname"):
                names.setdefault(name, number - 1)
    return names


def _placed(rows: list[Element], top: int, names: dict[str, int]) -> Iterator[_Cell]:
    """A cell begins in the column that it names, or else the first that is free. It ends with its group of rows."""
    free_from = defaultdict[int, int](int)  # For each column, the row below the last cell in it.
    for y, row in enumerate(rows, top):
        x = 0
        for cell in children(row):
            across, down = _spans(cell, names)
            x = max(x, names.get(cell.get("colname") or cell.get("namest") or "", 0))
            while x + across <= _MOST_COLUMNS and any(free_from[x + step] > y for step in range(across)):
                x += 1
            if x + across > _MOST_COLUMNS:
                raise misfit(place(cell), f"the table has more than {_MOST_COLUMNS} columns")
            placed = _Cell(cell, range(x, x + across), range(y, min(y + down, top + len(rows))))
            free_from.update(dict.fromkeys(placed.columns, placed.rows.stop))
            yield placed
            x += across


def _spans(cell: Element, names: dict[str, int]) -> tuple[int, int]:
    named = names.get(cell.get("nameend", ""), 0) - names.get(cell.get("namest", ""), 0) + 1
    return max(named, _count(cell, "colspan"), 1), max(_count(cell, "rowspan"), _count(cell, "morerows") + 1)


def _count(element: Element, attribute: str) -> int:
    text = element.get(attribute, "")
    return int(text) if text.isdecimal() and len(text) < 9 else 0


def _widths(cells: list[_Cell]) -> tuple[list[float], list[float]]:
    """For each column, in characters: what its longest word needs, and what its longest text would take."""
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
