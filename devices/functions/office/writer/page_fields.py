"""Restores the fields in Word's headers and footers that differ by page and that LibreOffice does not import.

These are the page number plus or minus a constant, and the current heading. LibreOffice has fields of its own for both.
The repair leaves a mark in the place of each, which is replaced with such a field once the file is loaded.
"""

import mmap
import re
from pathlib import Path
from typing import Any

from ..uno_objects import find_all
from .fields import WordField

_MARK = "\ue000field:"
_PAGE_FORMULA = re.compile(r"\s*=\s*(?:PAGE\s*([+-])\s*(\d{1,4})|(\d{1,4})\s*\+\s*PAGE)\s*(?:\\|$)")
_HEADING = re.compile(
    r'\s*STYLEREF\s+"?(?:heading|überschrift|titre|título|titolo|kop|rubrik|nagłówek|заголовок|标题|見出し)?\s*([1-9])'
    r'"?\s*(\\[nrsw])?\s*(?:\\\*|$)',
    re.IGNORECASE,
)
"""Word names the built-in heading styles in the language of the author, or by their level alone."""
_CURRENT_PAGE = 1  # From com.sun.star.text.PageNumberType.
_ARABIC = 4  # From com.sun.star.style.NumberingType.
_TITLE, _NUMBER = 0, 1  # From com.sun.star.text.ChapterFormat.


def mark_for(field: WordField) -> str:
    """Returns the mark that stands for a field, or an empty string if the field needs none."""
    if field.is_page_formula and (found := _PAGE_FORMULA.match(field.instruction)):
        return f"{_MARK}page {found[1] or '+'}{found[2] or found[3]};"
    if field.in_header and (found := _HEADING.match(field.instruction)):
        return f"{_MARK}{'number' if found[2] else 'title'} {found[1]};"
    return ""


def has_marks(path: Path) -> bool:
    # A repaired file is not compressed. Searching it is quicker than asking LibreOffice.
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(_MARK.encode()) >= 0


def insert_page_fields(model: Any) -> None:
    for mark in find_all(f"{_MARK}(page [+-][0-9]+|(title|number) [1-9]);", model):
        kind, number = mark.getString().removeprefix(_MARK).removesuffix(";").split()
        if kind == "page":
            field = model.createInstance("com.sun.star.text.TextField.PageNumber")
            field.SubType, field.NumberingType, field.Offset = _CURRENT_PAGE, _ARABIC, int(number)
            if int(number) > 0:
                _allow_numbers_past_the_last_page(model)
        else:
            field = model.createInstance("com.sun.star.text.TextField.Chapter")
            field.Level, field.ChapterFormat = int(number) - 1, _TITLE if kind == "title" else _NUMBER
        mark.getText().insertTextContent(mark, field, True)


def _allow_numbers_past_the_last_page(model: Any) -> None:
    # LibreOffice leaves such a number out, unless the document says with which number its pages start.
    first = model.getText().createEnumeration().nextElement()
    if first.PageNumberOffset is None:
        first.PageNumberOffset = 1
        if first.supportsService("com.sun.star.text.TextTable"):  # LibreOffice 25 respects only a paragraph's setting.
            first.getCellByName("A1").createTextCursor().PageNumberOffset = 1
