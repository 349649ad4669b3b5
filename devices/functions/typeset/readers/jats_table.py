"""An XHTML or CALS table as cells at fixed places, with the widths that its text asks for."""

import re
from collections.abc import Callable
from typing import Any

from .....model.xml import Element
from ..elements import local, misfit, place

_MOST_COLUMNS = 200
_WORD = re.compile(r"[^\s/\-\u2e80-\uffef]{1,22}")
_FULL_WIDTH = re.compile(r"[\u2e80-\uffef]")


def read(table: Element, flow: Callable[[Element], list[Any]]) -> dict[str, Any]:
    """Leaves the rows empty."""
    parts: dict[str, list[Element]] = {"thead": [], "tbody": [], "tfoot": []}
    for row in table.iter("{*}tr", "{*}row"):
        if next(row.iterancestors("{*}table", "{*}array", "{*}tr", "{*}row")) is table:
            parts.get(local(next(row.iterancestors())), parts["tbody"]).append(row)
    names = {spec.get("colname"): index for index, spec in enumerate(table.iter("{*}colspec"))}
    cells: list[dict[str, Any]] = []
    least: dict[int, float] = {}
    most: dict[int, float] = {}
    y = 0
    for part, rows in parts.items():
        taken: set[tuple[int, int]] = set()
        end = y + len(rows)
        for row in rows:
            x = 0
            for cell in filter(local, row):
                span = names.get(cell.get("nameend", ""), 0) - names.get(cell.get("namest", ""), 0) + 1
                across = max(span, _count(cell.get("colspan"), 1), 1)
                if x + across > _MOST_COLUMNS:
                    raise misfit(place(cell), f"the table has more than {_MOST_COLUMNS} columns")
                while any((x + step, y) in taken for step in range(across)):
                    x += 1
                down = min(max(_count(cell.get("rowspan"), 1), _count(cell.get("morerows"), 0) + 1), end - y)
                taken.update((x + right, y + below) for right in range(across) for below in range(down))
                text = "".join(cell.itertext()).strip()
                word = max(map(len, _WORD.findall(text)), default=2 if text else 0)
                length = min(len(text) + len(_FULL_WIDTH.findall(text)), 70)
                for column in range(x, x + across):
                    least[column] = max(least.get(column, 0), (word + 2) / across)
                    most[column] = max(most.get(column, 0), (length + 2) / across)
                cells.append(
                    {
                        "c": flow(cell),
                        "at": {"x": x, "y": y, "colspan": across, "rowspan": down},
                        "align": cell.get("align", ""),
                        "head": part == "thead" or local(cell) == "th",
                    }
                )
                x += across
            row.clear(keep_tail=True)
            y += 1
    columns = range(max(least, default=0) + 1)
    return {
        "k": "table",
        "cells": cells,
        "head-rows": len(parts["thead"]),
        "least": [least.get(column, 1) for column in columns],
        "most": [most.get(column, 1) for column in columns],
    }


def _count(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 9 else default
