"""Turns a batch of recognised scans into documents, and prepares and applies their verification.

examine.py      what each page is: blank, a barcode sheet, or content (marks.py)
straighten.py   turns and levels pages by their words, without resampling a scan
assemble.py     cuts the batch at its separator sheets
triage.py       which documents a verifier must see
proof.py        what the verifier sees of a page (picture.py)
amend.py        carries the verifier's decisions out (corrections.py)
binder.py       makes a document of any pages, with their annexes
"""

from typing import Annotated, Literal

from msgspec import Meta

from ....model.document import Value
from ....model.function import Function, Operation, Params
from ...formats.declarations import PDF, survey

Separate = Annotated[Literal["none", "blank", "barcode"], Meta(description="The sheets that part the documents.")]
Pattern = Annotated[
    str, Meta(max_length=200, description="What a separator's barcode says, such as `SEP-*`. Empty takes any.")
]
Threshold = Annotated[float, Meta(ge=0, le=1, description="A page that is read with less confidence is doubtful.")]


class ExamineParams(Params, frozen=True):
    separate: Separate = "none"
    barcode: Pattern = ""


class StraightenParams(Params, frozen=True):
    rotate: Annotated[bool, Meta(description="Turn pages so that their text is upright.")] = True
    deskew: Annotated[bool, Meta(description="Level pages that were scanned askew.")] = True


class AssembleParams(Params, frozen=True):
    separate: Separate = "none"
    drop_blank: Annotated[bool, Meta(description="Leave blank pages out.")] = False
    duplex: Annotated[bool, Meta(description="Each sheet was scanned on both sides, separators too.")] = False
    keep_separators: Annotated[bool, Meta(description="A barcode sheet stays, as its document's first page.")] = False


class TriageParams(Params, frozen=True):
    verify: Annotated[
        Literal["always", "doubtful", "never"], Meta(description="Which documents wait for a verifier.")
    ] = "doubtful"
    threshold: Threshold = 0.95


class ProofParams(Params, frozen=True):
    threshold: Threshold = 0.95
    word_threshold: Annotated[
        float, Meta(ge=0, le=1, description="The verifier is shown each word that is read with less confidence.")
    ] = 0.85


def _operation(name: str, params: type[Params], gives: dict[str, Value], *, whole: bool = False) -> Operation:
    return Operation(name, f"{__name__}.{name}:{name}", params, accepts=(PDF,), gives=gives, whole=whole)


_BOUND: dict[str, Value] = {"media_type": "", "page_count": 0, "pages_without_text": 0}

FUNCTION = Function(
    "capture",
    (
        _operation("examine", ExamineParams, {}),
        _operation("straighten", StraightenParams, {}),
        _operation("assemble", AssembleParams, _BOUND | {"separator": "", "source_pages": ""}, whole=True),
        _operation("triage", TriageParams, {"confidence": 1.0, "needs_review": False, "place": 0}, whole=True),
        _operation("proof", ProofParams, {}),
        _operation("amend", Params, _BOUND, whole=True),
    ),
    survey=lambda settings: survey("pikepdf", "pymupdf", "zxing-cpp"),
    environment=lambda: {"OPENBLAS_NUM_THREADS": "1"},
    tasks_per_engine=10_000,
    bulk=True,
)
