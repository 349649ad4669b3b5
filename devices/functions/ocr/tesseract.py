"""The Tesseract program, for the models and the pages that the fast path cannot do as well."""

# pyright: reportUnknownMemberType=false

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from ....model import xml
from ....model.failure import Fault
from ...formats.words.page import Box, TextLine, Word, join_unspaced
from .reading import Reading
from .sheet import Sheet


class StockReader:
    def __init__(self, models: Sequence[Path]) -> None:
        self._languages = "+".join(model.stem for model in models)
        self._folder = models[0].parent

    def read(self, sheet: Sheet, skew: float, *, may_give_up: bool = False) -> Reading:
        paragraphs = xml.parse(self._hocr(sheet), "Tesseract's answer").iterfind(".//*[@class='ocr_par']")
        blocks = ([line for element in paragraph if (line := _line(element)).words] for paragraph in paragraphs)
        return Reading(sheet, skew, sheet.page([block for block in blocks if block], "tesseract"))

    def _hocr(self, sheet: Sheet) -> bytes:
        import pytesseract  # Most engines never get here, and need not wait for it.

        if not shutil.which("tesseract"):
            raise Fault(
                "missing-program", "Tesseract is not installed.", "Install the package tesseract-ocr.", "system"
            )
        config = f"--tessdata-dir {shlex.quote(str(self._folder))}"
        with tempfile.NamedTemporaryFile(suffix=".pgm") as file:  # Given a picture, pytesseract would compress it.
            sheet.picture.save(file.name)
            try:
                hocr = pytesseract.image_to_pdf_or_hocr(file.name, self._languages, config, extension="hocr")
            except pytesseract.TesseractError as error:
                if "Failed loading language" not in str(error):
                    raise
                message = f"Tesseract cannot load the model for {self._languages}."
                raise Fault("damaged-language", message, "Install the language again.", "system") from error
        return cast(bytes, hocr)


def _line(element: xml.Element) -> TextLine:
    """Tesseract's boxes fit each word's ink. Ours are as high as the line's type."""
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
    words = [Word(text, box(*word["bbox"]), word["x_wconf"][0] / 100) for text, word in found if text]
    return TextLine(join_unspaced(words), turn)


def _properties(element: xml.Element) -> dict[str, list[float]]:
    """Of a title such as `bbox 10 20 90 44; x_wconf 96`."""
    parts = (part.split() for part in element.get("title", "").split(";"))
    return {name: [float(number) for number in numbers] for name, *numbers in parts}
