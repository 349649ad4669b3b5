"""An object's renditions: the operations by which the controller keeps them, and what callers are told of them."""

import re
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct

from .document import Document, Finding, Value
from .function import Operation, Params

_KINDS = "(pdf|thumbnail|pagecount|text)"
Width = Annotated[int, Meta(ge=1, le=10_000, description="The picture's pixels across.")]


class RenditionParams(Params, frozen=True):
    make: Annotated[
        str,
        Meta(
            pattern=rf"^(parts)?$|^ *{_KINDS}([, ]+{_KINDS})* *$",
            description="Some of pdf, thumbnail, pagecount and text; or parts. By default, what the source wants.",
        ),
    ] = ""
    part: Annotated[str, Meta(max_length=4000, description="The path of a part of a mail or archive.")] = ""
    page: Annotated[int, Meta(ge=1, description="The page that the picture shows.")] = 1
    width: Width = 256


class KeepParams(RenditionParams, frozen=True):
    made: Literal["parts", "pdf", "picture", "words", "text"] = "pdf"


_STEP: dict[str, Value] = {"step": ""}

RENDITION_OPERATIONS = (
    Operation("recall", "", RenditionParams, gives=_STEP, pure=False, effects="none"),
    Operation("keep", "", KeepParams, gives=_STEP, whole=True, pure=False, effects="none", object_use="stores"),
    Operation("forget", "", pure=False, effects="none", object_use="deletes"),
)
"""The controller does these itself. `recall` and `keep` give a document for each `step` that is still to be taken."""

TextState = Literal["pending", "in-ocr", "done", "failed", "none"]


class ObjectStatus(Struct):
    source: str
    key: str
    state: TextState
    """Of the full text. `none`: the object has no file, or its source wants no text."""
    code: str = ""
    reason: str = ""
    """Why it failed."""
    page_count: int | None = None
    made: list[str] = []
    """Those of pdf, thumbnail, pagecount and text that are kept now."""
    findings: list[Finding] = []


class Part(Struct):
    """A file in a mail or archive."""

    part: str
    name: str
    media_type: str
    size: int

    @classmethod
    def of(cls, unpacked: Document) -> Self:
        return cls("/".join(unpacked.origin[1:]), unpacked.name, unpacked.media_type, unpacked.file.size)


def renditions_in(listed: str) -> set[str]:
    """Those that a source or the parameter `make` lists. None means all."""
    return set(re.findall(r"\w+", listed or "pdf thumbnail pagecount text"))
