"""The operation `proof`: each page's picture, and where its words lie on it."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import math
from collections.abc import Iterator

import msgspec
from pymupdf import Matrix, Rect

from ....model.document import Blob, Document
from ....model.function import Work
from ....model.review import Proof, ProofWord, page_annex
from ...formats.pdf.drawing import to_display
from ...formats.pdf.opening import open_cached
from ...formats.words.page import PageWords, words_on
from . import ProofParams
from .marks import confidence_in, doubt_of, marks_on
from .picture import as_jpeg, picture_of

_THUMBNAIL = 240
"""Pixels along its longer side, at least."""


def proof(document: Document, params: ProofParams, work: Work) -> Document:
    pdf = open_cached(document, work)
    annexes: dict[str, Blob] = {}
    for number in document.page_numbers:
        page, read = pdf[number - 1], words_on(document, number, work)
        picture = picture_of(page, dpi=200, longest=3400)
        to_picture = to_display(page) * Matrix(picture.width / page.rect.width, picture.height / page.rect.height)
        words = list(_placed(read, to_picture, params.word_threshold)) if read else []
        confidence = confidence_in(read, marks_on(document, number, work))
        made = Proof(
            number=number,
            width=picture.width,
            height=picture.height,
            confidence=confidence,
            doubt=doubt_of(confidence, params.threshold),
            word_count=len(words),
            doubtful_words=sum(word.doubtful for word in words),
            words=words,
        )
        annexes[page_annex(number, "proof")] = work.keep(msgspec.json.encode(made))
        annexes[page_annex(number, "picture")] = work.keep(as_jpeg(picture))
        thumbnail = picture.reduce(max(1, max(picture.size) // _THUMBNAIL))
        annexes[page_annex(number, "thumbnail")] = work.keep(as_jpeg(thumbnail))
    return document.with_annexes(annexes)


def _placed(read: PageWords, to_picture: Matrix, threshold: float) -> Iterator[ProofWord]:
    move = Matrix(read.placement) * to_picture
    turn = 90 * round(math.atan2(move.b, move.a) / (math.pi / 2))
    for number, line in enumerate(line for block in read.blocks for line in block):
        for word in line.words:
            left, top, right, bottom = (Rect(word.box) * move).round()
            yield ProofWord(
                text=word.text,
                box=(left, top, right, bottom),
                turn=(turn + line.turn) % 360,
                line=number,
                confidence=word.confidence,
                doubtful=word.confidence < threshold,
            )
