"""Keeps the text in a vector picture readable when the picture is in a right-to-left paragraph.

LibreOffice 7 draws such a picture in the paragraph's direction, which reverses its text and pushes it off the picture.
"""

import re
from typing import Any

from ..office_file import OfficeFile

_RIGHT_TO_LEFT = re.compile(rb'<w:bidi(?:/| w:val="(?:1|true|on))|writing-mode="rl|\\rtlpar|\x41\x24\x01')
"""How Office Open XML, OpenDocument, RTF and .doc mark such a paragraph."""
_WITH_PARAGRAPHS = r"word/[^/]+\.xml|(content|styles)\.xml"
_RL_TB = 1  # From com.sun.star.text.WritingMode2.
_LEFT_TO_RIGHT_MARK = "\u200e"


def isolate_pictures(model: Any, file: OfficeFile) -> None:
    """Puts an invisible left-to-right mark on each side of the picture."""
    collections = [each for each in (model.GraphicObjects, model.EmbeddedObjects) if each.hasElements()]
    # Asking LibreOffice about each picture is slow, so the file is searched first.
    if not collections or not file.search(_WITH_PARAGRAPHS, _RIGHT_TO_LEFT):
        return
    for picture in (picture for collection in collections for picture in collection):
        if picture.AnchorType.value == "AS_CHARACTER" and (anchor := picture.Anchor).WritingMode == _RL_TB:
            text = anchor.getText()
            cursor = text.createTextCursorByRange(anchor.getStart())
            text.insertString(cursor, _LEFT_TO_RIGHT_MARK, False)
            cursor.goRight(1, False)
            text.insertString(cursor, _LEFT_TO_RIGHT_MARK, False)
