"""The operation `proof`, which prepares what a verifier sees: each page's picture and the boxes of its words."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator

import msgspec
from pymupdf import Matrix, Rect

from ....model.document import Blob, Document
from ....model.function import Work
from ....model.review import Proof, ProofWord, page_annex
from ...formats.pdf.drawing import as_tuple, to_display
from ...formats.pdf.opening import open_cached
from ...formats.words.page import PageWords, load_words, nearest_rotation
from . import ProofParams
from .page_marks import classify_doubt, load_marks, page_confidence
from .picture import draw_picture, encode_jpeg

_THUMBNAIL_SIZE = 240
"""The minimum length of a thumbnail's longer side, in pixels."""


def proof(document: Document, params: ProofParams, work: Work) -> Document:
    pdf = open_cached(document, work)
    annexes: dict[str, Blob] = {}
    for number in document.page_numbers:
        page, recognized = pdf[number - 1], load_words(document, number, work)
        picture = draw_picture(page, dpi=200, longest=3400)
        to_picture = to_display(page) * Matrix(picture.width / page.rect.width, picture.height / page.rect.height)
        words = list(_proof_words(recognized, to_picture, params.word_threshold)) if recognized else []
        confidence = page_confidence(recognized, load_marks(document, number, work))
        page_proof = Proof(
            number=number,
            width=picture.width,
            height=picture.height,
            confidence=confidence,
            doubt=classify_doubt(confidence, params.threshold),
            word_count=len(words),
            doubtful_words=sum(word.doubtful for word in words),
            words=words,
        )
        annexes[page_annex(number, "proof")] = work.keep(msgspec.json.encode(page_proof))
        annexes[page_annex(number, "picture")] = work.keep(encode_jpeg(picture))
        thumbnail = picture.reduce(max(1, max(picture.size) // _THUMBNAIL_SIZE))
        annexes[page_annex(number, "thumbnail")] = work.keep(encode_jpeg(thumbnail))
    return document.with_annexes(annexes)


def _proof_words(recognized: PageWords, to_picture: Matrix, threshold: float) -> Iterator[ProofWord]:
    transform = Matrix(recognized.placement) * to_picture
    turn = nearest_rotation(as_tuple(transform))
    for number, line in enumerate(line for block in recognized.blocks for line in block):
        for word in line.words:
            left, top, right, bottom = (Rect(word.box) * transform).round()
            yield ProofWord(
                text=word.text,
                box=(left, top, right, bottom),
                turn=(turn + line.turn) % 360,
                line=number,
                confidence=word.confidence,
                doubtful=word.confidence < threshold,
            )
