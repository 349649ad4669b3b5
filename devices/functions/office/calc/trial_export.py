# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Reads from a first PDF of a workbook which of its sheets may need a repair.

Measuring the cells of a small workbook takes longer than exporting it, and most sheets need nothing. A false alarm
costs only that time.
"""

import re
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pymupdf

from ....formats.text_check import text_of
from .page_style import PageStyle
from .sheet import Sheet

_CLIP = b"W* n"
_NUMBER_TOO_WIDE = re.compile(r"##|\dE[+-]\d")


@dataclass
class _SheetPages:
    text: str = ""
    max_clips: int = 0
    """The highest number of clipping paths on any one page."""


class TrialExport:
    def __init__(self, path: Path) -> None:
        self._printouts: dict[str, _SheetPages] = defaultdict(_SheetPages)
        with pymupdf.open(path) as pdf:
            first_pages = {number - 1: name for _, name, number in pdf.get_toc()}  # Each sheet has a bookmark.
            name = ""
            for number, page in enumerate(pdf.pages()):
                printout = self._printouts[name := first_pages.get(number, name)]
                printout.text += text_of([page])
                printout.max_clips = max(printout.max_clips, page.read_contents().count(_CLIP))

    @property
    def text(self) -> str:
        return "".join(printout.text for printout in self._printouts.values())

    def may_be_cut(self, sheet: Sheet, page: PageStyle) -> bool:
        """Returns whether a cell may be cut off. LibreOffice clips the page, header, footer and each cut cell."""
        printout = self._printouts[sheet.name]
        if not printout.text or _NUMBER_TOO_WIDE.search(printout.text):
            return True
        if printout.max_clips > 1 and printout.max_clips > 1 + len(page.headers_and_footers()):
            return True
        lines, unspaced = set(printout.text.splitlines()), "".join(printout.text.split())
        return any(text not in lines and "".join(text.split()) not in unspaced for text in sheet.texts())

    def may_show_conversion_details(self, sheet: Sheet) -> bool:
        """Returns whether the sheet's pages show a date of this year, a time, or the folder of the file's copy."""
        printout = self._printouts[sheet.name]
        folder = sheet.model.getURL().split("/")[-2]
        year = f"(?:20)?{time.strftime('%y')}"
        now = re.compile(rf"\d[./-]{year}(?!\d)|{year}[./-]\d+[./-]|\d[:.]\d\d[:.]\d\d|{re.escape(folder)}")
        return bool(now.search(printout.text.replace(". ", ".").replace("\n", " ")))


def is_blank(path: Path) -> bool:
    with pymupdf.open(path) as pdf:
        return not any(page.get_bboxlog() for page in pdf)
