"""What is known of a page from its annexes: its words, and what `examine` found."""

import msgspec
from msgspec import Struct

from ....model.document import Document
from ....model.function import Work
from ..ocr.page import Page, annex_name


class Marks(Struct, frozen=True, omit_defaults=True):
    blank: bool = False
    digital: bool = False
    """It has text of its own, and needs no reading."""
    separator: str = ""
    """The barcode that makes it a separator sheet."""


def marks_annex(number: int) -> str:
    return f"page/{number}/marks"


def marks_on(document: Document, number: int, work: Work) -> Marks:
    annex = document.annexes.get(marks_annex(number))
    return msgspec.json.decode(work.path(annex).read_bytes(), type=Marks) if annex else Marks()


def words_on(document: Document, number: int, work: Work) -> Page | None:
    annex = document.annexes.get(annex_name(number))
    return Page.decode(work.path(annex).read_bytes()) if annex else None


def confidence_in(words: Page | None, marks: Marks) -> float:
    """Zero for an unreadable page: one that shows something, of which little or nothing was read."""
    if marks.blank or marks.separator:
        return 1.0
    if words and words.blocks:
        return 0.0 if getattr(words, "illegible", False) else words.confidence
    return float(marks.digital)
