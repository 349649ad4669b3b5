"""Recognises scanned pages, and writes their words as a text layer, plain text, hOCR or ALTO.

recognize.py      The operation `recognize`, which chooses an OCR engine and runs these steps on each page:
  page_image.py     gets the page's image.
  orientation.py    rotates and deskews it, and passes it to `fast/` or `tesseract.py` (`result.py` is their interface).
  noise.py          removes the lines that were only dirt.
  quality.py        gives the page its confidence and findings.
add_text.py       The operation `add-text`, which makes the PDF searchable. `old_layer.py` removes an earlier OCR layer.
transcribe.py     The operation `transcribe`. `digital_text.py` adds the text that the PDF already has.
tessdata.py       Finds the language models.

The operations exchange words only as annexes, whose format `formats/words/page.py` defines.
"""

import zlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta

from ....model.flow import LanguagePackages
from ....model.function import Function, Operation, Params, Survey
from . import tessdata


class RecognizeParams(Params, frozen=True):
    language: Annotated[
        str, Meta(pattern=r"^[\w-]+(\+[\w-]+)*$", description="The languages, the main one first: eng, deu+eng.")
    ] = "eng"
    engine: Annotated[
        Literal["auto", "tesseract"], Meta(description="`tesseract` makes the Tesseract program read every page.")
    ] = "auto"
    redo: Annotated[bool, Meta(description="Read pages that have an old OCR layer, and replace it.")] = False


class AddTextParams(Params, frozen=True):
    rotate: Annotated[bool, Meta(description="Turn the pages that were read so that their text is upright.")] = False
    sidecar: Annotated[
        Literal["none", "text", "hocr", "alto"], Meta(description="Also return the words as a file in this format.")
    ] = "none"


class TranscribeParams(Params, frozen=True):
    format: Annotated[
        Literal["text", "hocr", "alto"], Meta(description="Plain text, or words with their boxes as hOCR or ALTO.")
    ] = "text"


def _survey(settings: Mapping[str, Any]) -> Survey:
    models = tessdata.installed_models(settings)
    sizes = [(language, path.stat().st_size) for language, path in models.items()]
    return Survey(
        f"2+models.{zlib.crc32(repr(sizes).encode()):08x}",
        frozenset(models),
        "" if models else "Install the Debian packages tesseract-ocr and tesseract-ocr-eng.",
    )


_PDF = ("application/pdf",)

FUNCTION = Function(
    "ocr",
    (
        Operation(
            "recognize",
            f"{__name__}.recognize:recognize",
            RecognizeParams,
            _PDF,
            {"confidence": 1.0},
            merges={"confidence": "min"},
        ),
        Operation(
            "add-text",
            f"{__name__}.add_text:add_text",
            AddTextParams,
            _PDF,
            {"media_type": "", "page_count": 0, "pages_without_text": 0, "signed": False},
        ),
        Operation("transcribe", f"{__name__}.transcribe:transcribe", TranscribeParams, _PDF, {"media_type": ""}),
    ),
    survey=_survey,
    environment=lambda: {"OMP_THREAD_LIMIT": "1", "OPENBLAS_NUM_THREADS": "1", **tessdata.environment()},
    bulk=True,
    language_packages=LanguagePackages("tesseract-ocr-", r"[a-z]{3}(_[a-z]+)*"),
)
