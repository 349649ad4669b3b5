"""A loaded presentation: its slides, their text, and what of it has no page."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from .....model.document import Finding
from .....model.failure import Fault, listed
from . import dates

_MOST_NAMED = 30
# These save asking LibreOffice about a file that has neither. Each has the records of [MS-PPT], then flat OpenDocument.
_DATE_FIELD = re.compile(rb"\xf7\x0f\x08\0\0\0|\xf8\x0f\x04\0\0\0|\x15\x10\x84\0\0\0|<text:(?:date|time)\b")
_NOTES = re.compile(rb"\x9f\x0f\x04\0\0\0\x02\0\0\0\0\0[\xa0\xa8]\x0f|<presentation:notes")
_OLD_STREAMS = [name.encode("utf-16-le") for name in ("PersistentStorage", "PP40")]
"""PowerPoint 95 and 4 have other records."""
_FIELD_LABEL = re.compile("<(number|count|header|footer|date/time|slide-name)>")
"""LibreOffice gives these for the fields whose value depends on the slide."""


@dataclass(frozen=True)
class Slides:
    shown: Sequence[Any]
    """Those that get a page."""
    hidden: Sequence[int] = ()
    text: str = ""
    with_notes: Sequence[int] = ()


def prepare_slides(model: Any, path: Path) -> Slides:
    """Sets the automatic dates, and reads what the PDF is checked against."""
    slides = list(model.getDrawPages())
    if not model.supportsService("com.sun.star.presentation.PresentationDocument"):
        return Slides(slides)  # A drawing has no hidden pages, footers or notes.
    hidden = [number for number, slide in enumerate(slides, 1) if not slide.Visible]
    shown = [slide for number, slide in enumerate(slides, 1) if number not in hidden]
    if when := dates.saved_at(model):
        for slide in shown:
            dates.freeze_footer(slide, when, model)
    # Asking for each shape is slow. In the formats that are zip archives, the file itself was read and repaired.
    if zipfile.is_zipfile(path):
        return Slides(shown, hidden)
    content = path.read_bytes()
    for master in model.getMasterPages() if _DATE_FIELD.search(content) else ():
        _read_texts(master, when)
    text = "\n".join(text for slide in shown for text in _read_texts(slide, when))
    may_have_notes = slides if _NOTES.search(content) or any(each in content for each in _OLD_STREAMS) else []
    return Slides(shown, hidden, text, [number for number, slide in enumerate(may_have_notes, 1) if _has_notes(slide)])


def check_slides(slides: Slides, pages: int, name: str) -> Iterator[Finding]:
    if pages < len(slides.shown):
        raise Fault("pages-lost", f"'{name}' has {pages} pages for {len(slides.shown)} slides.", blame="system")
    if slides.hidden:
        yield Finding("slides-hidden", f"Hidden slides of '{name}' have no page: {listed(slides.hidden, _MOST_NAMED)}.")
    yield from notes_hidden(slides.with_notes, name)


def notes_hidden(slides: Sequence[int], name: str) -> list[Finding]:
    """Speaker notes are not meant for the audience, so they stay out of the PDF."""
    message = f"The speaker notes of '{name}' are not on its pages. Slides with notes: {listed(slides, _MOST_NAMED)}."
    return [Finding("notes-hidden", message)] if slides else []


def shapes_in(group: Iterable[Any]) -> Iterator[Any]:
    """The shapes of a page, with each group replaced by its members."""
    for shape in group:
        yield from shapes_in(shape) if shape.getShapeType().endswith(".GroupShape") else [shape]


def texts_in(shape: Any) -> Iterator[Any]:
    if shape.getShapeType().endswith(".TableShape"):
        table = shape.Model
        columns = range(table.ColumnCount)
        yield from (table.getCellByPosition(column, row) for row in range(table.RowCount) for column in columns)
    elif hasattr(shape, "getString") and not getattr(shape, "IsEmptyPresentationObject", False):
        yield shape


def _read_texts(page: Any, when: datetime | None) -> list[str]:
    """Also sets the automatic dates in them."""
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
    """Its letters are drawn as outlines, so the PDF does not have them as text."""
    geometry = {each.Name: each.Value for each in getattr(shape, "CustomShapeGeometry", ())}
    return any(option.Name == "TextPath" and option.Value for option in geometry.get("TextPath", ()))


def _has_notes(slide: Any) -> bool:
    notes = (shape for shape in slide.getNotesPage() if shape.getShapeType().endswith(".NotesShape"))
    texts = {shape.getString().strip() for shape in notes if not shape.IsEmptyPresentationObject}
    return bool(texts - {"", str(slide.Number)})  # In old files, the notes may hold just the number of their page.
