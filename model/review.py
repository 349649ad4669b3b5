"""Verification: what engines prepare for a verifier, and what the verifier decides.

Both travel as annexes of the document, so the controller hands them over without opening it.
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
"""The one operation that a person does. No engine has code for it, and only the controller's flows may run it."""

DECISION = "review/decision"
"""The annex in which an approved document carries its `Decision`."""

Side = Literal["previous", "next"]
Doubt = Literal["", "unreadable", "low-confidence"]
PagePart = Literal["proof", "picture", "thumbnail"]
PAGE_PARTS = get_args(PagePart)


def neighbour_annex(side: Side) -> str:
    """A JPEG of the nearest page of the document on that side."""
    return f"review/{side}"


def page_annex(number: int, part: PagePart) -> str:
    """The proof is a `Proof` in JSON, and the others are JPEGs."""
    return f"page/{number}/{part}"


class PageSummary(Struct, frozen=True):
    number: int
    width: int
    height: int
    """Of its picture, in pixels."""
    confidence: float
    doubt: Doubt
    word_count: int
    doubtful_words: int


class ProofWord(Struct, frozen=True):
    text: str
    box: tuple[int, int, int, int]
    """Left, top, right and bottom, in pixels of the page's picture."""
    turn: int
    """Degrees clockwise by which it lies turned there."""
    line: int
    confidence: float
    doubtful: bool


class Proof(PageSummary, frozen=True):
    words: list[ProofWord]
    """In reading order."""


class Correction(Struct, frozen=True, forbid_unknown_fields=True):
    word: Annotated[int, Meta(ge=0, description="Its place among the page's words, counted from 0.")]
    text: Annotated[str, Meta(max_length=500, description="Empty removes the word.")]


class PageDecision(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    number: Annotated[int, Meta(ge=1)]
    corrections: list[Correction] = []
    text: Annotated[str, Meta(max_length=20_000, description="Lines that recognition missed.")] = ""
    turn: Annotated[Literal[0, 90, 180, 270], Meta(description="Degrees clockwise.")] = 0
    drop: bool = False
    split: Annotated[bool, Meta(description="A new document starts with this page.")] = False


class Decision(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What to change in a document. To move a boundary, split where it belongs and join where it is."""

    pages: list[PageDecision] = []
    join_previous: bool = False
    join_next: bool = False


class Rejection(Struct, frozen=True, forbid_unknown_fields=True):
    reason: Annotated[str, Meta(pattern=r"\S", max_length=2000, description="Say why the document is rejected.")]


ReviewState = Literal["waiting", "claimed", "approved", "rejected"]


class ReviewSummary(Struct):
    """One document's review, as callers see it."""

    id: str
    job: str
    project: str
    name: str
    state: ReviewState
    verifier: str | None
    """Who holds the claim, or who decided."""
    claim_expires: datetime | None
    opened: datetime
    facts: dict[str, Value]


class Review(ReviewSummary):
    findings: tuple[Finding, ...]
    pages: list[PageSummary]
    neighbours: list[Side]
    """The sides on which the batch has a document that this one could join."""
    decision: Decision
    """The draft, until the document is approved."""
    reason: str | None
    """Why it was rejected."""
