"""The operation `recognize`, which runs OCR on each page that lacks text and stores its words as an annex."""

# pyright: reportUnknownMemberType=false

import shutil
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import pymupdf
from msgspec.structs import replace
from pymupdf import mupdf

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.pdf.drawing import take_damage_warning
from ...formats.pdf.opening import open_cached
from ...formats.pdf.page_contents import PageContents
from ...formats.words.page import words_annex
from . import RecognizeParams, digital_text, tessdata
from .fast.pipeline import FastOcr
from .fast.traineddata import UnsupportedModel
from .noise import remove_noise_lines
from .orientation import recognize_upright
from .page_image import PageImage, extract_page_image
from .quality import assess_quality
from .result import OcrResult
from .tesseract import TesseractOcr

_SCAN_AGAIN = "Scan the page again."


def recognize(document: Document, params: RecognizeParams, work: Work) -> Document:
    pdf = open_cached(document, work)
    document = document.with_facts(confidence=1.0)
    for number in document.page_numbers:
        try:
            document = _recognize_page(document, pdf[number - 1], number, params, work)
        except (mupdf.FzErrorBase, RuntimeError, ValueError) as error:
            traceback.print_exc()  # MuPDF raises these for a damaged page, but the cause may also be our own bug.
            raise Fault("page-failed", f"Page {number} of '{document.name}' could not be read.", _SCAN_AGAIN) from error
        finally:
            pymupdf.TOOLS.store_shrink(100)  # MuPDF would cache hundreds of decoded pages.
    return document


def _recognize_page(
    document: Document, source: pymupdf.Page, number: int, params: RecognizeParams, work: Work
) -> Document:
    """Returns the document with the page's words, findings and confidence added, if the page needs OCR."""
    where = f"Page {number} of '{document.name}'"
    models = tessdata.choose_models(params.language, work.settings)
    take_damage_warning()  # This discards the warnings of earlier pages.
    contents = PageContents(source)
    if not contents.needs_ocr(params.redo):
        return document
    page_image = extract_page_image(source, contents, work.limits, where)
    is_damaged = take_damage_warning()
    result, fast_failure = _run_ocr(page_image, models, params.engine, where)
    page = replace(result.page, blocks=remove_noise_lines(result.page.blocks))
    if is_damaged and not page.blocks:
        raise Fault("page-failed", f"{where} has a damaged image.", _SCAN_AGAIN)
    confidence, findings = assess_quality(result, page, contents, models, where)
    findings += fast_failure
    if is_damaged:
        findings.append(Finding("page-damaged", f"{where} has a damaged image, and text may be missing."))
    if contents.has_text and params.redo:
        page = replace(page, replaces="all" if contents.hides_its_text else "invisible")
    if contents.has_text and not contents.is_garbled:
        page = digital_text.remove_duplicates(page, source)
    document = document.with_annexes({words_annex(number): work.keep(page.encode())})
    document = document.with_findings(*(replace(finding, page=number) for finding in findings))
    return document.with_facts(confidence=min(confidence, float(document.facts["confidence"])))


def _run_ocr(page_image: PageImage, models: Sequence[Path], engine: str, where: str) -> tuple[OcrResult, list[Finding]]:
    """Uses the fast engine if it can run the models. If it fails, Tesseract takes over and a finding reports that."""
    tesseract = TesseractOcr(models)
    try:
        fast = recognize_upright(page_image, FastOcr(models)) if engine == "auto" else None
    except UnsupportedModel:
        fast = None
    except Fault:
        raise
    except Exception as error:  # A bug that an unusual page triggers must not lose that page.
        print(f"The fast OCR engine failed:\n{traceback.format_exc()}", end="", file=sys.stderr)
        message = f"{where} was read by Tesseract, because the fast engine failed with {type(error).__name__}."
        return recognize_upright(page_image, tesseract), [Finding("fast-ocr-failed", message)]
    return _retry_if_poor(fast, tesseract) if fast else recognize_upright(page_image, tesseract), []


def _retry_if_poor(fast: OcrResult, tesseract: TesseractOcr) -> OcrResult:
    """Lets Tesseract try a page on which the fast engine did poorly, and returns the better result."""
    if not fast.is_poor or not shutil.which("tesseract"):
        return fast
    second = tesseract.recognize(fast.page_image, fast.skew)
    # Tesseract gives the same words lower confidences. If the fast result is legible, an equal score therefore means
    # that Tesseract found more words.
    is_better = second.beats(fast) if fast.is_mostly_illegible else second.score > fast.score
    return second if is_better else fast
