"""The Tesseract program, for the models and the pages that the fast path cannot do as well."""

# pyright: reportUnknownMemberType=false

import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from ....model import xml
from ....model.failure import Fault
from .page import Box, Line, Word, close_up
from .sheet import Sheet
from .upright import Reading


class StockReader:
    def __init__(self, models: Sequence[Path]) -> None:
        self._languages = "+".join(model.stem for model in models)
        self._folder = models[0].parent

    def read(self, sheet: Sheet, skew: float, persist: bool) -> Reading:
        import pytesseract  # Most engines never get here, and need not wait for it.

        options = f"--tessdata-dir {shlex.quote(str(self._folder))}"
        with tempfile.NamedTemporaryFile(suffix=".pgm") as file:
            sheet.picture.save(file.name)
            try:
                hocr = cast(bytes, pytesseract.image_to_pdf_or_hocr(file.name, self._languages, options, 0, "hocr"))
            except pytesseract.TesseractNotFoundError:
                raise Fault(
                    "missing-program", "Tesseract is not installed.", "Install the package tesseract-ocr.", "system"
                ) from None
        paragraphs = xml.parse(hocr, "Tesseract's answer").iterfind(".//*[@class='ocr_par']")
        blocks = ([line for element in paragraph if (line := _line(element)).words] for paragraph in paragraphs)
        return Reading(sheet, skew, sheet.page([block for block in blocks if block], "tesseract"))


def _line(element: xml.Element) -> Line:
    line = _properties(element)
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
        foot = bottom + offset + slope * ((x0 + x1) / 2 - left) + line["x_descenders"][0]
        return round(x0), round(foot - line["x_size"][0]), round(x1), round(foot)

    found = (("".join(map(str, word.itertext())).strip(), _properties(word)) for word in element)
    return Line(
        close_up([Word(text, box(*word["bbox"]), word["x_wconf"][0] / 100) for text, word in found if text]), turn
    )


def _properties(element: xml.Element) -> dict[str, list[float]]:
    parts = (part.split() for part in element.get("title", "").split(";"))
    return {name: [float(number) for number in numbers] for name, *numbers in parts}
