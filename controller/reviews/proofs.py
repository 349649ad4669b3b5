"""Reads what the engines prepared for a verifier, and checks a decision against it."""

from collections import Counter
from collections.abc import Iterable
from unicodedata import category

import msgspec

from ...model.document import Document
from ...model.failure import Fault
from ...model.review import Decision, PageDecision, PageSummary, Side, neighbour_annex, page_annex
from ...storage.store import Store


def pages_of(document: Document, numbers: Iterable[int], store: Store) -> list[PageSummary]:
    """Returns a summary of each page. There are none if the flow has no `proof` stage before its `review`."""
    proofs = (document.annexes.get(page_annex(number, "proof")) for number in numbers)
    return [msgspec.json.decode(store.verified_path(each).read_bytes(), type=PageSummary) for each in proofs if each]


def neighbours_of(document: Document) -> list[Side]:
    return [side for side in ("previous", "next") if neighbour_annex(side) in document.annexes]


def check(decision: Decision, document: Document, store: Store) -> None:
    """Refuses a decision that cannot be carried out, so that nothing a verifier did is ignored later."""
    for side, wanted in ("previous", decision.join_previous), ("next", decision.join_next):
        if wanted and side not in neighbours_of(document):
            raise _refusal(f"There is no {side} document to join.")
    numbers = [page.number for page in decision.pages]
    if (number := _first_duplicate(numbers)) is not None:
        raise _refusal(f"The decision names page {number} twice.")
    word_counts = {page.number: page.word_count for page in pages_of(document, numbers, store)}
    for page in decision.pages:
        if page.number not in word_counts:
            raise _refusal(f"The document has no page {page.number}.")
        _check_page(page, word_counts[page.number])


def _check_page(page: PageDecision, word_count: int) -> None:
    words = [correction.word for correction in page.corrections]
    if (word := _first_duplicate(words)) is not None:
        raise _refusal(f"The decision names word {word} of page {page.number} twice.")
    if words and max(words) >= word_count:
        raise _refusal(f"Page {page.number} has {word_count} words, counted from 0, so no word {max(words)}.")
    for character in "".join([page.text, *(correction.text for correction in page.corrections)]):
        if category(character) == "Cc" and not character.isspace():
            raise _refusal(f"The text for page {page.number} has the control character U+{ord(character):04X}.")


def _first_duplicate(numbers: list[int]) -> int | None:
    return next((number for number, count in Counter(numbers).items() if count > 1), None)


def _refusal(message: str) -> Fault:
    return Fault("bad-decision", message, "Correct the decision and send it again.")
