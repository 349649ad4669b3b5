# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The operation `proof`: each page's picture, and where its words lie on it."""

import math
from collections.abc import Iterator

import msgspec
from pymupdf import Matrix, Rect

from ....model.document import Blob, Document
from ....model.function import Work
from ....model.review import Proof, ProofWord, page_annex
from ..ocr.page import Page
from ..ocr.pdf import opened, to_display
from . import ProofParams
from .marks import confidence_in, marks_on, words_on
from .picture import as_jpeg, picture_of

_DPI, _LONGEST = 200, 3400
_THUMBNAIL = 240


def proof(document: Document, params: ProofParams, work: Work) -> Document:
    pdf = opened(work.path(document.file))
    annexes: dict[str, Blob] = {}
    for number in document.page_numbers:
        page, read = pdf[number - 1], words_on(document, number, work)
        picture = picture_of(page, _DPI, _LONGEST)
        to_picture = to_display(page) * Matrix(picture.width / page.rect.width, picture.height / page.rect.height)
        words = list(_placed(read, to_picture, params.word_threshold)) if read else []
        confidence = confidence_in(read, marks_on(document, number, work))
        doubt = "unreadable" if not confidence else "low-confidence" if confidence < params.threshold else ""
        sheet = Proof(number, *picture.size, confidence, doubt, len(words), sum(w.doubtful for w in words), words)
        annexes[page_annex(number, "proof")] = work.keep(msgspec.json.encode(sheet))
        annexes[page_annex(number, "picture")] = work.keep(as_jpeg(picture))
        thumbnail = picture.reduce(max(1, max(picture.size) // _THUMBNAIL))
        annexes[page_annex(number, "thumbnail")] = work.keep(as_jpeg(thumbnail))
    return document.with_annexes(annexes)


def _placed(read: Page, to_picture: Matrix, threshold: float) -> Iterator[ProofWord]:
    move = Matrix(read.placement) * to_picture
    turn = 90 * round(math.atan2(move.b, move.a) / (math.pi / 2))
    for number, line in enumerate(line for block in read.blocks for line in block):
        for word in line.words:
            left, top, right, bottom = (Rect(word.box) * move).round()
            doubtful = word.confidence < threshold
            yield ProofWord(
                word.text, (left, top, right, bottom), (turn + line.turn) % 360, number, word.confidence, doubtful
            )
