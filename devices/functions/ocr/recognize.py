"""The operation `recognize`: the words of each page that lacks text, as annexes."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import shutil
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pymupdf
from msgspec.structs import replace
from pymupdf import mupdf

from ....model.document import Document, Finding
from ....model.failure import Fault, without_paths
from ....model.function import Work
from ...formats.pdf.drawing import take_damage_warning
from ...formats.pdf.opening import open_cached
from ...formats.pdf.page_contents import PageContents
from ...formats.words.page import PageWords, annex_name
from . import RecognizeParams, digital, tessdata
from .assess import assess
from .fast.reader import FastReader
from .fast.traineddata import Unsupported
from .junk import without_junk
from .reading import Reading
from .sheet import Sheet, sheet_of
from .tesseract import StockReader
from .upright import read_upright

_SCAN_AGAIN = "Scan the page again."


class _Recognized(NamedTuple):
    page: PageWords
    confidence: float
    findings: list[Finding]


def recognize(document: Document, params: RecognizeParams, work: Work) -> Document:
    pdf = open_cached(document, work)
    confidence = 1.0
    for number in document.page_numbers:
        where = f"Page {number} of '{document.name}'"
        try:
            result = _recognize_page(pdf[number - 1], where, params, work)
        except (mupdf.FzErrorBase, RuntimeError, ValueError) as error:
            traceback.print_exc()  # MuPDF raises these for a damaged page, but so may a bug of ours.
            raise Fault("page-failed", f"{where} could not be read: {without_paths(error)}", _SCAN_AGAIN) from error
        finally:
            pymupdf.TOOLS.store_shrink(100)  # MuPDF would keep hundreds of decoded pages.
        if result:
            annex = {annex_name(number): work.keep(result.page.encode())}
            findings = (replace(finding, page=number) for finding in result.findings)
            document = document.with_annexes(annex).with_findings(*findings)
            confidence = min(confidence, result.confidence)
    return document.with_facts(confidence=confidence)


def _recognize_page(source: pymupdf.Page, where: str, params: RecognizeParams, work: Work) -> _Recognized | None:
    """None if the page needs no reading."""
    models = tessdata.choose(params.language, work.settings)
    take_damage_warning()  # Forgets the warnings of earlier pages.
    contents = PageContents(source)
    if not contents.needs_reading(params.redo):
        return None
    sheet = sheet_of(source, contents, work.limits, where)
    damaged = take_damage_warning()
    reading, fast_failure = _read(sheet, models, params.engine, where)
    page = replace(reading.page, blocks=without_junk(reading.page.blocks))
    if damaged and not page.blocks:
        raise Fault("page-failed", f"{where} has a damaged image: {damaged}.", _SCAN_AGAIN)
    confidence, findings = assess(reading, page, contents, models, where)
    findings += fast_failure
    if damaged:
        findings.append(Finding("page-damaged", f"{where} has a damaged image, and text may be missing: {damaged}."))
    if contents.has_text and params.redo:
        page = replace(page, replaces="all" if contents.hides_its_text else "invisible")
    if contents.has_text and not contents.is_garbled:
        page = digital.without_doubles(page, source)
    return _Recognized(page, confidence, findings)


def _read(sheet: Sheet, models: Sequence[Path], engine: str, where: str) -> tuple[Reading, list[Finding]]:
    """By the fast path where it can be used. If it fails, Tesseract reads the page, and a finding says so."""
    stock = StockReader(models)
    try:
        fast = read_upright(sheet, FastReader(models)) if engine == "auto" else None
    except Unsupported:
        fast = None
    except Fault:
        raise
    except Exception as error:  # A bug of ours on some odd page must not cost that page.
        print(f"The fast OCR engine failed:\n{traceback.format_exc()}", end="", file=sys.stderr)
        message = f"{where} was read by Tesseract, since the fast engine failed with {type(error).__name__}."
        return read_upright(sheet, stock), [Finding("fast-ocr-failed", message)]
    return _better_of(fast, stock) if fast else read_upright(sheet, stock), []


def _better_of(fast: Reading, stock: StockReader) -> Reading:
    """Tesseract gets a try only at a page of which the fast path made little."""
    if not fast.is_poor or not shutil.which("tesseract"):
        return fast
    second = stock.read(fast.sheet, fast.skew)
    # Tesseract is less sure of the same words, so beside a legible reading an equal score means more words.
    is_better = second.beats(fast) if fast.is_mostly_illegible else second.score > fast.score
    return second if is_better else fast
