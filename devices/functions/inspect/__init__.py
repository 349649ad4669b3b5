"""Finds out what a file is, and takes containers apart."""

from importlib.metadata import version
from typing import Annotated, Literal

from msgspec import Meta

from ....model.document import Value
from ....model.function import Function, Operation, Params, Secret, Survey

PDF = "application/pdf"

PDF_FACTS: dict[str, Value] = {
    "media_type": "application/octet-stream",
    "page_count": 0,
    "pages_without_text": 0,
    "signed": False,
    "route": "",  # The operation that brings the file closer to a plain PDF: office, compose, unpack or none.
}
CONVERTED_FACTS = PDF_FACTS | {"source_type": "", "converter": "", "shows_name": False}
"""`shows_name` says that the input's name is part of the result, which therefore cannot stand for a renamed input."""

Password = Annotated[Secret, Meta(description="Opens encrypted PDFs, office files and zip archives.")]
Encoding = Annotated[
    str, Meta(max_length=40, description="That of text files and mails, such as cp1252 or gbk. Empty detects it.")
]
_PAGE = r"(\d{1,9}|last)"
Pages = Annotated[
    str,
    Meta(
        pattern=rf"^\s*$|^\s*({_PAGE}\s*([-–]\s*({_PAGE}\s*)?)?([,;]\s*|$))+$",
        max_length=10_000,
        description="Pages and ranges, such as 1,4-6,9- or last. Empty means all.",
    ),
]
Embedded = Annotated[
    Literal["keep", "convert", "all"],
    Meta(
        description="'convert' adds the files embedded in a PDF or an office file as pages. A PDF's stay attached. "
        "'all' also adds those whose content an office file draws in place."
    ),
]


class InspectParams(Params, frozen=True):
    password: Password = ""
    embedded: Embedded = "keep"
    encoding: Encoding = ""


class SelectParams(Params, frozen=True):
    pages: Pages = ""


def survey(*libraries: str) -> Survey:
    return Survey("+".join(f"{library}-{version(library)}" for library in libraries))


FUNCTION = Function(
    "inspect",
    (
        Operation("inspect", f"{__name__}.facts:inspect", InspectParams, gives=PDF_FACTS),
        Operation("select", f"{__name__}.facts:select", SelectParams, gives=PDF_FACTS),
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
