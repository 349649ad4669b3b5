"""The operation `triage`, which chooses the documents to verify and gives each a picture of the adjacent pages."""

from collections.abc import Iterator, Sequence

from PIL import Image

from ....model.document import Blob, Document
from ....model.function import Work
from ....model.review import neighbour_annex
from ...formats.pdf.opening import open_cached
from ...formats.words.page import load_words
from . import TriageParams
from .page_marks import classify_doubt, load_marks, page_confidence
from .picture import draw_picture, encode_jpeg


def triage(documents: Sequence[Document], params: TriageParams, work: Work) -> Iterator[Document]:
    for index, document in enumerate(documents):
        confidence = min(
            page_confidence(load_words(document, number, work), load_marks(document, number, work))
            for number in document.page_numbers
        )
        doubtful = bool(classify_doubt(confidence, params.threshold))
        needs_review = params.verify == "always" or (params.verify == "doubtful" and doubtful)
        if needs_review and index > 0:
            document = document.with_annexes({neighbour_annex("previous"): _preview(documents[index - 1], -1, work)})
        if needs_review and index + 1 < len(documents):
            document = document.with_annexes({neighbour_annex("next"): _preview(documents[index + 1], 0, work)})
        yield document.with_facts(confidence=confidence, needs_review=needs_review, place=index + 1)


def _preview(document: Document, index: int, work: Work) -> Blob:
    number = document.page_numbers[index]
    if not (load_words(document, number, work) or load_marks(document, number, work).digital):
        # The page that made OCR fail might crash this engine too, and fail the task of the whole batch.
        return work.keep(encode_jpeg(Image.new("L", (210, 297), "silver")))
    return work.keep(encode_jpeg(draw_picture(open_cached(document, work)[number - 1], dpi=100, longest=1000)))
