"""Gives each review its id, and recognises a document that was approved earlier under another id."""

from collections import defaultdict
from itertools import compress

from ...model.document import Document
from ...model.job import public_id
from ...model.keys import content_key
from ...model.review import neighbour_annex
from .queries import Approval

_NEIGHBOURS = neighbour_annex("previous"), neighbour_annex("next")


def review_id(job: int, stage: str, document: Document) -> str:
    """The id is the same whenever the job brings the same document to the same stage."""
    return f"{public_id(job)}-{content_key(stage, [document], {})[:12]}"


def match_approvals(documents: dict[str, Document], approvals: list[Approval], job: int, stage: str) -> dict[str, str]:
    """Maps a document's id to that of its earlier approval, if only its position in the batch has changed.

    That happens when a retry adds an input. A decision to join a neighbour only holds if the neighbour is still the one
    that the verifier saw.
    """
    by_content = defaultdict[str, list[Approval]](list)
    for approval in approvals:
        if approval.id == review_id(job, stage, approval.document):  # Otherwise it belongs to another stage.
            by_content[_content_key(approval.document)].append(approval)
    matches: dict[str, str] = {}
    for id, document in documents.items():
        if candidates := by_content.get(_content_key(document)):
            approval = candidates.pop(0)
            joined = compress(_NEIGHBOURS, (approval.decision.join_previous, approval.decision.join_next))
            if all(approval.document.annexes.get(side) == document.annexes.get(side) for side in joined):
                matches[id] = approval.id
    return matches


def _content_key(document: Document) -> str:
    annexes = {name: file for name, file in document.annexes.items() if name not in _NEIGHBOURS}
    return content_key(document.origin[:1], document.file, document.pages, annexes)
