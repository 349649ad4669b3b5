"""Runs the Tesseract program, for the models and the pages that the fast engine cannot handle as well."""

# pyright: reportUnknownMemberType=false

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import pytesseract

from ....model import xml
from ....model.failure import Fault
from ...formats.words.page import Box, TextLine, Word, join_unspaced
from .page_image import PageImage
from .result import OcrResult


class TesseractOcr:
    def __init__(self, models: Sequence[Path]) -> None:
        self._languages = "+".join(model.stem for model in models)
        self._folder = models[0].parent

    def recognize(self, page_image: PageImage, skew: float, *, may_give_up: bool = False) -> OcrResult:
        paragraphs = xml.parse(self._run(page_image), "Tesseract's output").iterfind(".//*[@class='ocr_par']")
        blocks = ([line for element in paragraph if (line := _parse_line(element)).words] for paragraph in paragraphs)
        return OcrResult(page_image, skew, page_image.with_words([block for block in blocks if block], "tesseract"))

    def _run(self, page_image: PageImage) -> bytes:
        if not shutil.which("tesseract"):
            message = "Tesseract is not installed."
            raise Fault("missing-program", message, "Install the package tesseract-ocr.", "system")
        config = f"--tessdata-dir {shlex.quote(str(self._folder))}"
        with tempfile.NamedTemporaryFile(suffix=".pgm") as file:  # pytesseract would compress an image object.
            page_image.image.save(file.name)
            try:
                hocr = pytesseract.image_to_pdf_or_hocr(file.name, self._languages, config, extension="hocr")
            except pytesseract.TesseractError as error:
                if "Failed loading language" not in str(error):
                    raise
                message = f"Tesseract cannot load the model for {self._languages}."
                raise Fault("damaged-language", message, "Install the language again.", "system") from error
        return cast(bytes, hocr)


def _parse_line(element: xml.Element) -> TextLine:
    """Converts an hOCR line. Tesseract's boxes fit each word's ink, while ours have the height of the line."""
    line = _parse_title(element)
    left, top, right, bottom = line["bbox"]
    turn = -round(line.get("textangle", [0])[0]) % 360
    if "baseline" not in line and not turn:
        turn = 90  # Vertical writing.

    def box(x0: float, y0: float, x1: float, y1: float) -> Box:
        if turn in (90, 270):
            return round(left), round(y0), round(right), round(y1)
        if turn:
            return round(x0), round(top), round(x1), round(bottom)
        slope, offset = line["baseline"]
        word_bottom = bottom + offset + slope * ((x0 + x1) / 2 - left) + line["x_descenders"][0]
        return round(x0), round(word_bottom - line["x_size"][0]), round(x1), round(word_bottom)

    found = (("".join(map(str, word.itertext())).strip(), _parse_title(word)) for word in element)
    words = [Word(text, box(*word["bbox"]), word["x_wconf"][0] / 100) for text, word in found if text]
    return TextLine(join_unspaced(words), turn)


def _parse_title(element: xml.Element) -> dict[str, list[float]]:
    """Parses an hOCR title such as `bbox 10 20 90 44; x_wconf 96`."""
    parts = (part.split() for part in element.get("title", "").split(";"))
    return {name: [float(number) for number in numbers] for name, *numbers in parts}
