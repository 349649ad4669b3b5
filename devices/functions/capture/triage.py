"""The operation `triage`: which documents a verifier must see. Each gets a picture of its neighbours' nearest pages."""

from collections.abc import Iterator, Sequence

from PIL import Image

from ....model.document import Blob, Document
from ....model.function import Work
from ....model.review import neighbour_annex
from ...formats.pdf.opening import open_cached
from ...formats.words.page import words_on
from . import TriageParams
from .marks import confidence_in, doubt_of, marks_on
from .picture import as_jpeg, picture_of


def triage(documents: Sequence[Document], params: TriageParams, work: Work) -> Iterator[Document]:
    for place, document in enumerate(documents):
        confidence = min(
            confidence_in(words_on(document, number, work), marks_on(document, number, work))
            for number in document.page_numbers
        )
        doubtful = bool(doubt_of(confidence, params.threshold))
        needs_review = params.verify == "always" or (params.verify == "doubtful" and doubtful)
        if needs_review and place > 0:
            document = document.with_annexes({neighbour_annex("previous"): _preview(documents[place - 1], -1, work)})
        if needs_review and place + 1 < len(documents):
            document = document.with_annexes({neighbour_annex("next"): _preview(documents[place + 1], 0, work)})
        yield document.with_facts(confidence=confidence, needs_review=needs_review, place=place + 1)


def _preview(document: Document, index: int, work: Work) -> Blob:
    number = document.page_numbers[index]
    if not (words_on(document, number, work) or marks_on(document, number, work).digital):
        # Whatever defeated recognition might kill this engine too, and with it the task of the whole batch.
        return work.keep(as_jpeg(Image.new("L", (210, 297), "silver")))
    return work.keep(as_jpeg(picture_of(open_cached(document, work)[number - 1], dpi=100, longest=1000)))
