"""The operation `recognize`: the words of each page that lacks text, as annexes."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import shutil
import traceback
from collections.abc import Sequence
from pathlib import Path

import pymupdf
from msgspec.structs import replace
from pymupdf import mupdf

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.limits import Limits
from . import RecognizeParams, digital, sheet, tessdata, upright
from .contents import Contents, damage, opened
from .fast.reader import FastReader
from .fast.traineddata import Unsupported
from .junk import without_junk
from .page import Page, annex_name
from .stock import StockReader

_MOST_MISSED = 0.1


def recognize(document: Document, params: RecognizeParams, work: Work) -> Document:
    models = tessdata.choose(params.language, work.settings)
    pdf = opened(work.path(document.file))
    confidence = 1.0
    for number in document.page_numbers:
        where = f"Page {number} of '{document.name}'"
        try:
            outcome = _recognize(pdf[number - 1], where, models, params, work.limits)
        except (mupdf.FzErrorBase, RuntimeError, ValueError) as error:
            raise Fault("page-failed", f"{where} could not be read: {error}", "Scan the page again.") from error
        finally:
            pymupdf.TOOLS.store_shrink(100)  # MuPDF would keep hundreds of decoded pages.
        if outcome:
            page, page_confidence, findings = outcome
            document = document.with_annexes({annex_name(number): work.keep(page.encode())}).with_findings(*findings)
            confidence = min(confidence, page_confidence)
    return document.with_facts(confidence=confidence)


def _recognize(
    source: pymupdf.Page, where: str, models: Sequence[Path], params: RecognizeParams, limits: Limits
) -> tuple[Page, float, list[Finding]] | None:
    damage()  # Forgets what was remarked on earlier pages.
    contents = Contents(source)
    if not contents.needs_reading(params.redo):
        return None
    scan = sheet.take(source, contents, limits, where)
    damaged = damage()
    reading = read(scan, models, params.engine)
    page = replace(reading.page, blocks=without_junk(reading.page.blocks))
    findings: list[Finding] = []
    if damaged and not page.blocks:
        raise Fault("page-failed", f"{where} has a damaged image: {damaged}.", "Scan the page again.")
    if damaged:
        findings.append(Finding("page-damaged", f"{where} has a damaged image, and text may be missing: {damaged}."))
    if reading.doubtful or reading.missed > _MOST_MISSED:
        message = f"{where} is partly illegible: a picture, handwriting, or in another language than {params.language}."
        findings.append(Finding("page-illegible", message))
    # The few sure words that are left of an illegible page must not vouch for it.
    confidence = (reading.page if reading.doubtful else page).confidence
    if contents.has_text:
        if params.redo:
            page = replace(page, replaces="all" if contents.hides_its_text else "invisible")
        page = digital.without_doubles(page, source)
    return page, confidence, findings


def read(scan: sheet.Sheet, models: Sequence[Path], engine: str) -> upright.Reading:
    """By the fast path where that is convincing, and by stock Tesseract where that does better."""
    stock = StockReader(models)
    if engine == "tesseract":
        return upright.read_upright(scan, stock)
    try:
        fast = upright.read_upright(scan, FastReader(models))
    except Unsupported:
        return upright.read_upright(scan, stock)
    except Exception:
        traceback.print_exc()
        return upright.read_upright(scan, stock)
    if not (fast.doubtful or fast.missed > _MOST_MISSED) or not shutil.which("tesseract"):
        return fast
    second = stock.read(fast.sheet, fast.skew, persist=True)
    # Tesseract is less sure of the same words, so beside a legible reading an equal merit means more words.
    return second if (second.beats(fast) if fast.doubtful else second.merit > fast.merit) else fast
