"""Reviews: the proofs that engines prepare for a verifier, and the verifier's decisions.

Both are annexes of the document, so the controller passes them on without opening the document.
"""

from datetime import datetime
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from .document import Finding, Value
from .function import Operation, Params


class ReviewParams(Params, frozen=True):
    claim_seconds: Annotated[
        float, Meta(gt=0, le=604_800, description="How long a claim lasts after the verifier last saved a draft.")
    ] = 600


REVIEW = Operation("review", "", ReviewParams, gives={"verified_by": ""}, pure=False, effects="none")
"""The operation that a person performs. No engine has code for it, and only the controller's flows may run it."""

DECISION = "review/decision"
"""The annex in which an approved document carries its `Decision`."""

Side = Literal["previous", "next"]
Doubt = Literal["", "unreadable", "low-confidence"]
PagePart = Literal["proof", "picture", "thumbnail"]
PAGE_PARTS = get_args(PagePart)


def neighbour_annex(side: Side) -> str:
    """Returns the name of the annex with a thumbnail of the nearest page of the neighbouring document."""
    return f"review/{side}"


def page_annex(number: int, part: PagePart) -> str:
    """Returns the name of a page's annex. The proof is a `Proof` in JSON, and the other parts are JPEG files."""
    return f"page/{number}/{part}"


class PageSummary(Struct, frozen=True):
    number: int
    width: int
    height: int
    """The width and height are those of the page's picture, in pixels."""
    confidence: float
    doubt: Doubt
    word_count: int
    doubtful_words: int


class ProofWord(Struct, frozen=True):
    """A recognised word as a verifier sees it on the page's picture."""

    text: str
    box: tuple[int, int, int, int]
    """Left, top, right and bottom, in pixels of the page's picture."""
    turn: int
    """The word's clockwise rotation in the picture, in degrees."""
    line: int
    confidence: float
    doubtful: bool


class Proof(PageSummary, frozen=True):
    words: list[ProofWord]
    """In reading order."""


class Correction(Struct, frozen=True, forbid_unknown_fields=True):
    word: Annotated[int, Meta(ge=0, description="The word's index on the page, counted from 0.")]
    text: Annotated[str, Meta(max_length=500, description="An empty text removes the word.")]


class PageDecision(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    number: Annotated[int, Meta(ge=1)]
    corrections: list[Correction] = []
    text: Annotated[str, Meta(max_length=20_000, description="Lines that recognition missed.")] = ""
    turn: Annotated[Literal[0, 90, 180, 270], Meta(description="Degrees clockwise.")] = 0
    drop: bool = False
    split: Annotated[bool, Meta(description="A new document starts with this page.")] = False


class Decision(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The changes to make to a document. To move a boundary, split at the right page and join at the wrong one."""

    pages: list[PageDecision] = []
    join_previous: bool = False
    join_next: bool = False


class Rejection(Struct, frozen=True, forbid_unknown_fields=True):
    reason: Annotated[str, Meta(pattern=r"\S", max_length=2000, description="Say why the document is rejected.")]


ReviewState = Literal["waiting", "claimed", "approved", "rejected"]


class ReviewSummary(Struct):
    """The review of one document."""

    id: str
    job: str
    project: str
    name: str
    state: ReviewState
    verifier: str | None
    """The verifier who has claimed the review, or who decided it."""
    claim_expires: datetime | None
    opened: datetime
    facts: dict[str, Value]


class Review(ReviewSummary):
    findings: tuple[Finding, ...]
    pages: list[PageSummary]
    neighbours: list[Side]
    """The sides on which the batch has a document that this one could join."""
    decision: Decision
    """This is a draft until the document is approved."""
    reason: str | None
    """Why the document was rejected."""
