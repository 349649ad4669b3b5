"""Fetches objects from the declared sources and delivers results to the declared targets.

This is the only function that has credentials, so it only moves bytes and never parses a document.
"""

from typing import Annotated, Literal

from msgspec import Meta

from ....model.document import Value
from ....model.function import Function, Operation, Params


class FetchParams(Params, frozen=True):
    no_file: Annotated[Literal["fail", "keep"], Meta(description="`keep` passes on an object with no file.")] = "fail"


class FindTextParams(Params, frozen=True):
    sources: Annotated[str, Meta(description="The sources to ask in order. By default, the fact `text_sources`.")] = ""


class DeliverParams(Params, frozen=True):
    deliver: Annotated[str, Meta(description="A declared target.")] = ""
    filename: Annotated[str, Meta(description="A pattern for the results' names.")] = ""
    job_id: str = ""
    cmd_id: str = ""


_OBJECT_FACTS: dict[str, Value] = {"source": "", "key": "", "version": "", "has_file": True, "wanted": ""}

FUNCTION = Function(
    "transfer",
    (
        Operation(
            "identify",
            f"{__name__}.fetch:identify",
            gives=_OBJECT_FACTS,
            pure=False,
            effects="none",
            object_use="identifies",
        ),
        Operation("fetch", f"{__name__}.fetch:fetch", FetchParams, gives=_OBJECT_FACTS, pure=False, effects="none"),
        Operation(
            "find-text",
            f"{__name__}.fetch:find_text",
            FindTextParams,
            gives={"text_source": ""},
            pure=False,
            effects="none",
        ),
        Operation(
            "deliver",
            f"{__name__}.deliver:deliver",
            DeliverParams,
            gives={"delivered": ""},
            whole=True,
            pure=False,
            effects="delivery",
        ),
    ),
    memory=8 << 30,  # A database driver keeps two copies of a file in memory.
    trusted=True,
)
