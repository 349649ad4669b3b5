"""What is known of a page beside its words: its findings, and the marks that `examine` gave it."""

import msgspec
from msgspec import Struct

from ....model.document import Document
from ....model.function import Work
from ....model.review import Doubt
from ...formats.words.page import PageWords


class Marks(Struct, frozen=True, omit_defaults=True):
    blank: bool = False
    digital: bool = False
    """It has text of its own, and needs no reading."""
    illegible: bool = False
    """Recognition says that text may be missing, however sure it is of the rest."""
    separator: str = ""
    """The barcode that makes it a separator sheet."""


def marks_annex(number: int) -> str:
    return f"page/{number}/marks"


def marks_on(document: Document, number: int, work: Work) -> Marks:
    annex = document.annexes.get(marks_annex(number))
    return msgspec.json.decode(work.path(annex).read_bytes(), type=Marks) if annex else Marks()


def confidence_in(words: PageWords | None, marks: Marks) -> float:
    """Zero for an unreadable page: one that shows something, of which little or nothing was read."""
    if marks.blank or marks.separator:
        return 1.0
    if words and words.blocks:
        return 0.0 if marks.illegible else words.confidence
    return 1.0 if marks.digital else 0.0


def doubt_of(confidence: float, threshold: float) -> Doubt:
    if not confidence:
        return "unreadable"
    return "low-confidence" if confidence < threshold else ""
