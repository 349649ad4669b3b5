"""Turns a batch of recognised scans into documents, and prepares and applies their verification.

Each operation has a file of its own name. The flow `capture` runs them in this order:

examine      marks each page as blank, a barcode sheet or content (`page_marks.py`).
straighten   rotates and deskews the pages.
assemble     splits the batch at its separator sheets, and builds the documents with `binder.py`.
triage       chooses the documents that a verifier must see.
proof        prepares what the verifier sees of each page (`picture.py`).
amend        applies the verifier's decisions (`corrections.py`).
"""

from typing import Annotated, Literal

from msgspec import Meta

from ....model.document import Value
from ....model.function import Function, Operation, Params
from ...formats.declarations import PDF, survey

Separate = Annotated[
    Literal["none", "blank", "barcode"], Meta(description="The kind of sheet that separates the documents.")
]
Pattern = Annotated[
    str, Meta(max_length=200, description="The text of a separator's barcode, such as `SEP-*`. Empty matches any.")
]
Threshold = Annotated[float, Meta(ge=0, le=1, description="A page with a lower confidence is doubtful.")]


class ExamineParams(Params, frozen=True):
    separate: Separate = "none"
    barcode: Pattern = ""


class StraightenParams(Params, frozen=True):
    rotate: Annotated[bool, Meta(description="Turn pages so that their text is upright.")] = True
    deskew: Annotated[bool, Meta(description="Straighten pages that were scanned at an angle.")] = True


class AssembleParams(Params, frozen=True):
    separate: Separate = "none"
    drop_blank: Annotated[bool, Meta(description="Leave blank pages out.")] = False
    duplex: Annotated[bool, Meta(description="Each sheet, including separators, was scanned on both sides.")] = False
    keep_separators: Annotated[bool, Meta(description="Keep a barcode sheet as its document's first page.")] = False


class TriageParams(Params, frozen=True):
    verify: Annotated[
        Literal["always", "doubtful", "never"], Meta(description="Which documents wait for a verifier.")
    ] = "doubtful"
    threshold: Threshold = 0.95


class ProofParams(Params, frozen=True):
    threshold: Threshold = 0.95
    word_threshold: Annotated[
        float, Meta(ge=0, le=1, description="The verifier is shown each word with a lower confidence.")
    ] = 0.85


def _operation(name: str, params: type[Params], gives: dict[str, Value], *, whole: bool = False) -> Operation:
    return Operation(name, f"{__name__}.{name}:{name}", params, accepts=(PDF,), gives=gives, whole=whole)


_ASSEMBLED_FACTS: dict[str, Value] = {"media_type": "", "page_count": 0, "pages_without_text": 0}

FUNCTION = Function(
    "capture",
    (
        _operation("examine", ExamineParams, {}),
        _operation("straighten", StraightenParams, {}),
        _operation("assemble", AssembleParams, _ASSEMBLED_FACTS | {"separator": "", "source_pages": ""}, whole=True),
        _operation("triage", TriageParams, {"confidence": 1.0, "needs_review": False, "place": 0}, whole=True),
        _operation("proof", ProofParams, {}),
        _operation("amend", Params, _ASSEMBLED_FACTS, whole=True),
    ),
    survey=lambda settings: survey("pikepdf", "pymupdf", "zxing-cpp"),
    environment=lambda: {"OPENBLAS_NUM_THREADS": "1"},
    tasks_per_engine=10_000,
    bulk=True,
)
