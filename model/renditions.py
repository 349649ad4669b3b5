"""The declarations of the controller's operations on renditions, and the types in which callers see an object."""

import re
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, convert

from .document import Document, Finding, Value
from .flow import Flow
from .function import Operation, Params

_NAMES = ("pdf", "thumbnail", "pagecount", "text")
_NAME = f"({'|'.join(_NAMES)})"
Width = Annotated[int, Meta(ge=1, le=10_000, description="The width of the picture, in pixels.")]


class RenditionParams(Params, frozen=True):
    make: Annotated[
        str,
        Meta(
            pattern=rf"^(parts)?$|^ *{_NAME}([, ]+{_NAME})* *$",
            description="Some of pdf, thumbnail, pagecount and text; or parts. By default, what the source wants.",
        ),
    ] = ""
    part: Annotated[str, Meta(max_length=4000, description="The path of a part of a mail or archive.")] = ""
    page: Annotated[int, Meta(ge=1, description="The page that the picture shows.")] = 1
    width: Width = 256
    text: Annotated[
        Literal["keep", "redo"], Meta(description="In a reset, `redo` discards the recognised text too.")
    ] = "keep"

    @classmethod
    def passed_by(cls, flow: Flow | None, given: dict[str, Value]) -> Self:
        """Returns the parameters that a flow passes to `look-up` in a job with the `given` parameters."""
        if not flow:
            return cls()
        values = {f"${name}": value for name, value in (flow.params | given).items()}
        passed = next((stage.params for stage in flow.stages if stage.run == _LOOK_UP.name), dict[str, Value]())
        return convert({name: values.get(str(value), value) for name, value in passed.items()}, cls)


LOOKUP_FACTS: dict[str, Value] = {
    "stored_pdf": False,  # The document is the object's stored PDF, or a page of it.
    "lacks_thumbnail": False,  # It is a page whose picture was asked for and is not stored.
    "stored_words": False,  # It is a scan whose recognised words are stored. They are its annexes.
    "text_sources": "",  # It is a scan whose text these sources may have, or that scan without its file.
}
"""The facts by which `look-up` and `store-pdf` describe their results. They return only what is still needed."""

_STORED = ("parts", "pdf", "thumbnail", "words", "text", "found-text")
_LOOK_UP = Operation(
    "look-up", "", RenditionParams, gives=LOOKUP_FACTS, pure=False, effects="none", object_use="stores"
)
RENDITION_OPERATIONS = (
    _LOOK_UP,
    *(
        Operation(f"store-{what}", "", RenditionParams, whole=True, pure=False, effects="none", object_use="stores")
        for what in _STORED
    ),
    Operation("forget", "", pure=False, effects="none", object_use="deletes"),
)

TextState = Literal["pending", "in-ocr", "done", "failed", "none"]


class ObjectStatus(Struct):
    source: str
    key: str
    state: TextState
    """The state of the full text. It is `none` if the object has no file, or if its source wants no text."""
    code: str = ""
    reason: str = ""
    """In the state `failed`, these two fields say why."""
    page_count: int | None = None
    made: list[str] = []
    """Which of pdf, thumbnail, pagecount and text are stored."""
    findings: list[Finding] = []


class Part(Struct):
    """A file in a mail or archive."""

    part: str
    name: str
    media_type: str
    size: int

    @classmethod
    def from_document(cls, unpacked: Document) -> Self:
        return cls("/".join(unpacked.origin[1:]), unpacked.name, unpacked.media_type, unpacked.file.size)


def renditions_in(listed: str) -> set[str]:
    """Returns the renditions that a source or the parameter `make` lists. An empty list means all of them."""
    return set[str](_NAMES).intersection(re.findall(r"\w+", listed) if listed else _NAMES)
