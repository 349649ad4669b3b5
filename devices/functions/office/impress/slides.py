"""Reads the slides of a loaded presentation, and reports what has no page."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from .....model.failure import listed
from ..office_file import OfficeFile
from ..uno_objects import saved_at, shapes_in
from . import dates

_MAX_LISTED = 30
# These match in .ppt ([MS-PPT]) and in flat OpenDocument. LibreOffice is asked about fields or notes only if they do.
_DATE_FIELD = re.compile(rb"\xf7\x0f\x08\0\0\0|\xf8\x0f\x04\0\0\0|\x15\x10\x84\0\0\0|<text:(?:date|time)\b")
_NOTES = re.compile(rb"\x9f\x0f\x04\0\0\0\x02\0\0\0\0\0[\xa0\xa8]\x0f|<presentation:notes")
_OLD_STREAMS = [name.encode("utf-16-le") for name in ("PersistentStorage", "PP40")]
"""PowerPoint 95 and 4 have other records."""
_FIELD_LABEL = re.compile("<(number|count|header|footer|date/time|slide-name)>")
"""LibreOffice gives these for the fields whose value depends on the slide."""


def prepare_slides(model: Any, file: OfficeFile) -> tuple[list[Any], str]:
    """Sets the automatic dates. Returns the slides that get a page and, unless the file is a package, their text."""
    slides = list(model.getDrawPages())
    if not model.supportsService("com.sun.star.presentation.PresentationDocument"):
        return slides, ""  # A drawing has no hidden pages, footers or notes.
    if hidden := [number for number, slide in enumerate(slides, 1) if not slide.Visible]:
        file.report("slides-hidden", f"Hidden slides of '{file.name}' have no page: {listed(hidden, _MAX_LISTED)}.")
    shown = [slide for number, slide in enumerate(slides, 1) if number not in hidden]
    if when := saved_at(model, earliest_year=1981):
        for slide in shown:
            dates.freeze_footer(slide, when, model)
    if file.package:  # Asking for each shape is slow, and a package has already been read and repaired.
        return shown, ""
    content = file.path.read_bytes()
    for master in model.getMasterPages() if _DATE_FIELD.search(content) else ():
        _read_texts(master, when)
    if _NOTES.search(content) or any(each in content for each in _OLD_STREAMS):
        report_notes(file, [number for number, slide in enumerate(slides, 1) if _has_notes(slide)])
    return shown, "\n".join(text for slide in shown for text in _read_texts(slide, when))


def report_notes(file: OfficeFile, slides: Sequence[int]) -> None:
    """Reports the slides with speaker notes, which stay out of the PDF because they are not for the audience."""
    if slides:
        message = f"The speaker notes of '{file.name}' are not on its pages."
        file.report("notes-hidden", f"{message} Slides with notes: {listed(slides, _MAX_LISTED)}.")


def texts_in(shape: Any) -> Iterator[Any]:
    if shape.getShapeType().endswith(".TableShape"):
        table = shape.Model
        columns = range(table.ColumnCount)
        yield from (table.getCellByPosition(column, row) for row in range(table.RowCount) for column in columns)
    elif hasattr(shape, "getString") and not getattr(shape, "IsEmptyPresentationObject", False):
        yield shape


def _read_texts(page: Any, when: datetime | None) -> list[str]:
    """Sets the automatic dates in the texts of a page, and returns the texts."""
    texts: list[str] = []
    for text in (text for shape in shapes_in(page) for text in texts_in(shape)):
        if not (string := text.getString()) or _is_word_art(text):
            continue
        if dates.may_show_now(string) and when:
            dates.freeze_fields(text, when)
            string = text.getString()
        texts.append(_FIELD_LABEL.sub(" ", string))
    return texts


def _is_word_art(shape: Any) -> bool:
    """Returns whether the shape's letters are drawn as outlines, which are not text in the PDF."""
    geometry = {each.Name: each.Value for each in getattr(shape, "CustomShapeGeometry", ())}
    return any(option.Name == "TextPath" and option.Value for option in geometry.get("TextPath", ()))


def _has_notes(slide: Any) -> bool:
    notes = (shape for shape in slide.getNotesPage() if shape.getShapeType().endswith(".NotesShape"))
    texts = {shape.getString().strip() for shape in notes if not shape.IsEmptyPresentationObject}
    return bool(texts - {"", str(slide.Number)})  # In old files, the notes may hold just the number of their page.
