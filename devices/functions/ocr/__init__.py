"""Reads scanned pages, and writes what it read as a text layer, plain text, hOCR or ALTO.

recognize.py    a page's way through the steps below, and the choice of engine
  contents.py     does the page need reading? (undecodable.py: also if its fonts garble its text)
  sheet.py        its picture, and where that lies on the page
  upright.py      which way up the picture is, and how skewed (ink.py tells ink from paper)
  reading.py      what an engine makes of it:
    fast/           our layout analysis, then Tesseract's weights in batches on onnxruntime
    stock.py        the Tesseract program
  junk.py         drops what was only dirt
  assess.py       its confidence and findings (blank.py)
page.py         the words: all that passes from `recognize` to the other operations
add_text.py     the searchable PDF (layer.py, old_layer.py, signatures.py)
transcribe.py   text, hOCR and ALTO, of those words and of the PDF's own (digital.py)
pdf.py          MuPDF, as these use it
tessdata.py     where the language models are
"""

import zlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta

from ....model.function import Function, Operation, Params, Survey
from . import tessdata


class RecognizeParams(Params, frozen=True):
    language: Annotated[
        str, Meta(pattern=r"^[\w-]+(\+[\w-]+)*$", description="The languages, the main one first: eng, deu+eng.")
    ] = "eng"
    engine: Annotated[
        Literal["auto", "tesseract"], Meta(description="`tesseract` has the stock program read every page.")
    ] = "auto"
    redo: Annotated[bool, Meta(description="Read pages that have an old OCR layer, and replace it.")] = False


class AddTextParams(Params, frozen=True):
    rotate: Annotated[bool, Meta(description="Turn the pages that were read so that their text is upright.")] = False
    sidecar: Annotated[
        Literal["none", "text", "hocr", "alto"], Meta(description="Give the words in this format too.")
    ] = "none"


class TranscribeParams(Params, frozen=True):
    format: Annotated[Literal["text", "hocr", "alto"], Meta(description="Plain text, or words with boxes.")] = "text"


def _survey(settings: Mapping[str, Any]) -> Survey:
    models = tessdata.models(settings)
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
)
