"""The operation `recognize`: the words of each page that lacks text, as annexes."""

import pymupdf

from ....model.document import Document
from ....model.function import Work
from . import RecognizeParams, sheet, tessdata
from .contents import Contents
from .page import annex_name
from .stock import StockReader


def recognize(document: Document, params: RecognizeParams, work: Work) -> Document:
    reader = StockReader(tessdata.choose(params.language, work.settings))
    confidence = 1.0
    with pymupdf.open(work.path(document.file), filetype="pdf") as pdf:
        for number in document.page_numbers:
            contents = Contents(pdf[number - 1])
            if contents.needs_reading(params.redo):
                taken = sheet.take(pdf[number - 1], contents, work.limits)
                page = taken.page(reader.read(taken), reader.name)
                document = document.with_annexes({annex_name(number): work.keep(page.encode())})
                confidence = min(confidence, page.confidence)
    return document.with_facts(confidence=confidence)
