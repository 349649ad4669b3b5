"""Finds out what a file is, and unpacks containers."""

from typing import Annotated, Literal

from msgspec import Meta

from ....model.function import Function, Operation, Params
from ...formats.declarations import PDF_FACTS, Encoding, Pages, Password, survey

Embedded = Annotated[
    Literal["keep", "convert", "all"],
    Meta(
        description="'convert' adds the files embedded in a PDF or an office file as pages. In a PDF, they also stay "
        "attached. 'all' also adds those whose content an office file draws in place."
    ),
]


class InspectParams(Params, frozen=True):
    password: Password = ""
    embedded: Embedded = "keep"
    encoding: Encoding = ""


class SelectParams(Params, frozen=True):
    pages: Pages = ""


FUNCTION = Function(
    "inspect",
    (
        Operation("inspect", f"{__name__}.inspection:inspect", InspectParams, gives=PDF_FACTS),
        Operation("select", f"{__name__}.inspection:select", SelectParams, gives=PDF_FACTS),
        Operation(
            "unpack",
            f"{__name__}.unpack:unpack",
            InspectParams,
            gives=PDF_FACTS
            | {"container": "", "container_type": "", "container_depth": 0, "in_mail": False}
            | {"charset": "", "error": "", "error_message": ""},
        ),
    ),
    survey=lambda settings: survey("pymupdf", "chardet"),
    environment=lambda: {"LC_ALL": "C.UTF-8"},  # libarchive drops a name that the locale cannot spell.
)
