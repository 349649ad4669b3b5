"""The operation `examine`, which marks blank pages and barcode sheets. Most pages are ruled out by their words."""

# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false

from fnmatch import fnmatchcase
from itertools import chain

import msgspec
import pymupdf
import zxingcpp
from msgspec.structs import replace
from PIL import Image

from ....model.document import Blob, Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.pdf.opening import open_cached
from ...formats.pdf.page_contents import lacks_text
from ...formats.words.binarisation import binarise
from ...formats.words.blank import is_blank
from ...formats.words.page import PageWords, iter_words, load_words
from . import ExamineParams
from .page_marks import PageMarks, marks_annex
from .picture import draw_picture

_PAGE_FAILURES = ("page-failed", "timeout", "out-of-memory", "engine-crashed", "engine-error")
"""After these OCR failures the page is kept for a verifier to read. Any other failure fails the whole document."""
_MAX_SEPARATOR_WORDS, _MAX_SEPARATOR_INK = 25, 0.015
"""The most words and ink that a separator sheet has besides its barcode. An invoice with a payment code has more."""


def examine(document: Document, params: ExamineParams, work: Work) -> Document:
    facts = dict(document.facts)
    error, message = str(facts.pop("error", "")), str(facts.pop("error_message", ""))
    if error and error not in _PAGE_FAILURES:
        raise Fault(error, message, blame="system" if error in ("missing-program", "no-device") else "input")
    pdf, findings = open_cached(document, work), document.findings_by_page()
    annexes: dict[str, Blob] = {}
    for number in document.page_numbers:
        page, words = pdf[number - 1], load_words(document, number, work)
        digital = not lacks_text(page)
        if not (words or digital):
            # A damaged image is drawn white, so classifying this page would mark it as blank.
            message = f"Page {number} of '{document.name}' could not be read, and is kept without text."
            findings[number].append(Finding("page-unread", message, number))
            continue
        illegible = any(finding.code in ("page-illegible", "page-damaged") for finding in findings[number])
        marks = _classify(page, words, PageMarks(digital=digital, illegible=illegible), params)
        annexes[marks_annex(number)] = work.keep(msgspec.json.encode(marks))
        if marks.blank or marks.separator:  # Such a page has no text to recognise.
            findings[number] = [finding for finding in findings[number] if finding.code != "page-illegible"]
    return replace(document, facts=facts, findings=tuple(chain(*findings.values()))).with_annexes(annexes)


def _classify(page: pymupdf.Page, words: PageWords | None, known: PageMarks, params: ExamineParams) -> PageMarks:
    """Adds to the known marks whether the page is blank or a separator."""
    confident_words = [word for word in iter_words(words.blocks if words else []) if word.confidence > 0.8]
    count = len(confident_words) + len(page.get_text("words"))
    may_be_blank = not (count or known.digital or page.annot_xrefs())
    may_separate = params.separate == "barcode" and (params.barcode or count <= _MAX_SEPARATOR_WORDS)
    if not (may_be_blank or may_separate):
        return known
    picture = draw_picture(page, dpi=300 if may_separate else 150, longest=5000).convert("L")
    if may_separate and (separator := _find_separator(picture, params.barcode)):
        return PageMarks(digital=known.digital, separator=separator)
    return replace(known, blank=may_be_blank and is_blank(picture, dpi=72 * picture.width / page.rect.width))


def _find_separator(picture: Image.Image, pattern: str) -> str:
    """Returns the text of a barcode that matches the pattern. Without one, any code on a near-empty sheet does."""
    codes = zxingcpp.read_barcodes(picture)
    if pattern:
        return next((code.text for code in codes if fnmatchcase(code.text.casefold(), pattern.casefold())), "")
    if not codes:
        return ""
    ink = binarise(picture)
    for code in codes:
        corners = code.position.top_left, code.position.top_right, code.position.bottom_left, code.position.bottom_right
        xs, ys = [max(0, corner.x) for corner in corners], [max(0, corner.y) for corner in corners]
        ink[min(ys) : max(ys) + 1, min(xs) : max(xs) + 1] = False
    rows, columns = (length // 16 for length in ink.shape)  # The margins may have punch holes and shadows.
    return codes[0].text if ink[rows:-rows, columns:-columns].mean() < _MAX_SEPARATOR_INK else ""
