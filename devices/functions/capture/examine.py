"""The operation `examine`: marks the blank pages and the barcode sheets. The words of a page spare it most work."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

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
from ...formats.words.blank import is_blank
from ...formats.words.ink import ink_of
from ...formats.words.page import PageWords, words_of, words_on
from . import ExamineParams
from .marks import Marks, marks_annex
from .picture import picture_of

_OF_ONE_PAGE = ("page-failed", "timeout", "out-of-memory", "engine-crashed", "engine-error")
"""Failures of recognition that leave a page for a verifier to read. Any other is the whole document's."""
_CAPTION_WORDS, _CAPTION_INK = 25, 0.015
"""The most that a separator sheet has beside its barcode. An invoice with a payment code has more."""


def examine(document: Document, params: ExamineParams, work: Work) -> Document:
    facts = dict(document.facts)
    error, message = str(facts.pop("error", "")), str(facts.pop("error_message", ""))
    if error and error not in _OF_ONE_PAGE:
        raise Fault(error, message, blame="system" if error in ("missing-program", "no-device") else "input")
    pdf, findings = open_cached(document, work), document.findings_by_page()
    annexes: dict[str, Blob] = {}
    for number in document.page_numbers:
        page, words = pdf[number - 1], words_on(document, number, work)
        digital = not lacks_text(page)
        if not (words or digital):
            # A damaged image is drawn as white, so such a page must not be looked at: it would be taken for blank.
            message = f"Page {number} of '{document.name}' could not be read, and is kept without text."
            findings[number].append(Finding("page-unread", message, number))
            continue
        illegible = any(finding.code in ("page-illegible", "page-damaged") for finding in findings[number])
        marks = _look_at(page, words, Marks(digital=digital, illegible=illegible), params)
        annexes[marks_annex(number)] = work.keep(msgspec.json.encode(marks))
        if marks.blank or marks.separator:  # There was nothing to read.
            findings[number] = [finding for finding in findings[number] if finding.code != "page-illegible"]
    return replace(document, facts=facts, findings=tuple(chain(*findings.values()))).with_annexes(annexes)


def _look_at(page: pymupdf.Page, words: PageWords | None, known: Marks, params: ExamineParams) -> Marks:
    """The known marks, and whether the page is blank or a separator."""
    sure_words = [word for word in words_of(words.blocks if words else []) if word.confidence > 0.8]
    count = len(sure_words) + len(page.get_text("words"))
    may_be_blank = not (count or known.digital or page.annot_xrefs())
    may_separate = params.separate == "barcode" and (params.barcode or count <= _CAPTION_WORDS)
    if not (may_be_blank or may_separate):
        return known
    picture = picture_of(page, dpi=300 if may_separate else 150, longest=5000).convert("L")
    if may_separate and (separator := _separator(picture, params.barcode)):
        return Marks(digital=known.digital, separator=separator)
    return replace(known, blank=may_be_blank and is_blank(picture, dpi=72 * picture.width / page.rect.width))


def _separator(picture: Image.Image, pattern: str) -> str:
    """The text of a code that matches. With no pattern, that of any code on a sheet that has little else."""
    codes = zxingcpp.read_barcodes(picture)
    if pattern:
        return next((code.text for code in codes if fnmatchcase(code.text.casefold(), pattern.casefold())), "")
    if not codes:
        return ""
    ink = ink_of(picture)
    for code in codes:
        corners = code.position.top_left, code.position.top_right, code.position.bottom_left, code.position.bottom_right
        xs, ys = [max(0, corner.x) for corner in corners], [max(0, corner.y) for corner in corners]
        ink[min(ys) : max(ys) + 1, min(xs) : max(xs) + 1] = False
    rows, columns = (length // 16 for length in ink.shape)  # Less the margins, with their holes and shadows.
    return codes[0].text if ink[rows:-rows, columns:-columns].mean() < _CAPTION_INK else ""
