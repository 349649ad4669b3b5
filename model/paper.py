"""The parameters `paper`, `landscape` and `margins`, which several functions take, and their values in points.

Each is empty by default, which leaves the choice to the document.
"""

import re
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

from msgspec import Meta

from .failure import Fault

_POINTS_PER_UNIT = {"mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72, "pt": 1, "px": 72 / 96}
_NAMED_SIZES = {
    "a0": "841x1189mm",
    "a1": "594x841mm",
    "a2": "420x594mm",
    "a3": "297x420mm",
    "a4": "210x297mm",
    "a5": "148x210mm",
    "a6": "105x148mm",
    "b4": "250x353mm",
    "b5": "176x250mm",
    "letter": "8.5x11in",
    "legal": "8.5x14in",
    "tabloid": "11x17in",
}
_SHORTEST_SIDE, _LONGEST_SIDE = 18, 14_400
"""In points. PDF viewers do not accept a longer side."""

_NUMBER = r"(?:\d{1,6}(?:\.\d{1,9})?|\.\d{1,9})"
_UNIT = f"(?:{'|'.join(_POINTS_PER_UNIT)})"
_MARGIN = f"(?:{_NUMBER} ?{_UNIT}|0)"

Paper = Annotated[
    str,
    Meta(
        pattern=f"(?i)^(|{'|'.join(_NAMED_SIZES)}|{_NUMBER} ?{_UNIT}? ?[x×] ?{_NUMBER} ?{_UNIT})$",
        description="A paper size: a0 to a6, b4, b5, letter, legal, tabloid, or a width and height such as 100x150mm.",
    ),
]
Landscape = Annotated[
    str,
    Meta(
        pattern="(?i)^(|true|false|yes|no|on|off|1|0)$",
        description="Give true for landscape pages, or false for portrait. By default the document decides.",
    ),
]
Margins = Annotated[
    str,
    Meta(
        pattern=f"(?i)^(|{_MARGIN}([ ,]+{_MARGIN}){{0,3}})$",
        description="One to four lengths in mm, cm, in, pt or px, in the order of CSS, such as 20mm or 20mm,15mm.",
    ),
]


class Size(NamedTuple):
    width: float
    height: float


class Sides(NamedTuple):
    top: float
    right: float
    bottom: float
    left: float


@dataclass(frozen=True)
class PageSetup:
    """What the caller asked for, in points. None leaves that choice to the document."""

    paper: Size | None = None
    landscape: bool | None = None
    margins: Sides | None = None

    @classmethod
    def parse(cls, paper: str, landscape: str, margins: str) -> Self:
        """Parses values that match the patterns of `Paper`, `Landscape` and `Margins`."""
        return cls(
            _parse_size(paper.lower()) if paper else None,
            landscape.lower() in ("true", "yes", "on", "1") if landscape else None,
            _parse_margins(margins.lower()) if margins else None,
        )

    def size(self, own: Size) -> Size:
        """Returns the size for a page whose size in the document is `own`. Fails if the margins leave no room.

        A landscape page stays landscape on other paper, unless the caller chose the orientation.
        """
        size = self.paper or own
        landscape = size.width > size.height or own.width > own.height if self.landscape is None else self.landscape
        size = Size(*sorted(size, reverse=landscape))
        if self.margins:
            top, right, bottom, left = self.margins
            if min(size.width - left - right, size.height - top - bottom) < _SHORTEST_SIDE:
                width, height = (round(side / _POINTS_PER_UNIT["mm"]) for side in size)
                message = f"The margins leave no room on a page of {width} x {height} mm."
                raise Fault("bad-parameter", message, "Give smaller 'margins' or a larger 'paper'.")
        return size


A4 = Size(210 * _POINTS_PER_UNIT["mm"], 297 * _POINTS_PER_UNIT["mm"])


def _parse_lengths(text: str) -> list[tuple[float, str]]:
    return [(float(number), unit) for number, unit in re.findall(f"({_NUMBER}) ?({_UNIT})?", text)]


def _parse_size(paper: str) -> Size:
    (width, width_unit), (height, unit) = _parse_lengths(_NAMED_SIZES.get(paper, paper))
    size = Size(width * _POINTS_PER_UNIT[width_unit or unit], height * _POINTS_PER_UNIT[unit])
    if min(size) < _SHORTEST_SIDE or max(size) > _LONGEST_SIDE:
        raise Fault("bad-parameter", f"'paper' cannot be '{paper}'.", "Each side must be between 0.25in and 200in.")
    return size


def _parse_margins(margins: str) -> Sides:
    given = [number * _POINTS_PER_UNIT[unit or "pt"] for number, unit in _parse_lengths(margins)]
    top, right = (given * 2)[:2]
    return Sides(top, right, given[2] if len(given) > 2 else top, given[3] if len(given) > 3 else right)
