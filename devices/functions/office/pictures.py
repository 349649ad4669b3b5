"""Keeps the text in vector pictures readable where they stand in right-to-left paragraphs.

LibreOffice 7 draws such a picture in the paragraph's direction, which reverses its text and pushes it off the picture.
"""

import re
import zipfile
from pathlib import Path
from typing import Any

_RIGHT_TO_LEFT = re.compile(rb'<w:bidi(?:/| w:val="(?:1|true|on))|writing-mode="rl|\\rtlpar|\x41\x24\x01')
"""How Office Open XML, OpenDocument, RTF and .doc mark such a paragraph."""
_WITH_PARAGRAPHS = re.compile(r"word/[^/]+\.xml|(content|styles)\.xml")
_RL_TB = 1  # Of com.sun.star.text.WritingMode2.
_LEFT_TO_RIGHT_MARK = "\u200e"


def isolate_pictures(model: Any, path: Path) -> None:
    """Puts an invisible left-to-right mark on each side of the picture."""
    collections = [each for each in (model.GraphicObjects, model.EmbeddedObjects) if each.hasElements()]
    # Asking LibreOffice about each picture is slow, so the file is searched first.
    if not collections or not _may_be_right_to_left(path):
        return
    for picture in (picture for collection in collections for picture in collection):
        if picture.AnchorType.value == "AS_CHARACTER" and (anchor := picture.Anchor).WritingMode == _RL_TB:
            text = anchor.getText()
            cursor = text.createTextCursorByRange(anchor.getStart())
            text.insertString(cursor, _LEFT_TO_RIGHT_MARK, False)
            cursor.goRight(1, False)
            text.insertString(cursor, _LEFT_TO_RIGHT_MARK, False)


def _may_be_right_to_left(path: Path) -> bool:
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            return bool(_RIGHT_TO_LEFT.search(stream.read()))
        with zipfile.ZipFile(stream) as package:
            members = filter(_WITH_PARAGRAPHS.fullmatch, package.namelist())
            return any(_RIGHT_TO_LEFT.search(package.read(member)) for member in members)
