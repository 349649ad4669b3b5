"""The marks that `examine` gives a page, and the confidence that follows from them and from the page's words."""

import msgspec
from msgspec import Struct

from ....model.document import Document
from ....model.function import Work
from ....model.review import Doubt
from ...formats.words.page import PageWords


class PageMarks(Struct, frozen=True, omit_defaults=True):
    blank: bool = False
    digital: bool = False
    """The page has digital text, and needs no OCR."""
    illegible: bool = False
    """OCR reported that text may be missing, however confident it is in the rest."""
    separator: str = ""
    """The text of the barcode that makes the page a separator sheet."""


def marks_annex(number: int) -> str:
    return f"page/{number}/marks"


def load_marks(document: Document, number: int, work: Work) -> PageMarks:
    annex = document.annexes.get(marks_annex(number))
    return msgspec.json.decode(work.path(annex).read_bytes(), type=PageMarks) if annex else PageMarks()


def page_confidence(words: PageWords | None, marks: PageMarks) -> float:
    """Returns the page's confidence. It is 0 if the page is not blank but little or nothing on it was recognised."""
    if marks.blank or marks.separator:
        return 1.0
    if words and words.blocks:
        return 0.0 if marks.illegible else words.confidence
    return 1.0 if marks.digital else 0.0


def classify_doubt(confidence: float, threshold: float) -> Doubt:
    if not confidence:
        return "unreadable"
    return "low-confidence" if confidence < threshold else ""
