"""Typesets content with Typst templates.

For each document, `operations` parses the `content`, and `selection` picks a template. One of the `readers` turns the
content into plain data, or `mail_merge` splits it into records. The `typesetter` then compiles the template with that
data and the job's `assets`. The templates themselves and their compiler are in `formats/templates`.
"""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from ....model.document import Value
from ....model.function import Function, Operation, Params, Survey, TemplateName
from ...formats.declarations import survey
from ...formats.templates import shipped_checksum
from ...formats.templates.manifest import shipped


class TypesetParams(Params, frozen=True):
    template: Annotated[
        TemplateName, Meta(description="The template's name. By default the content's structure picks it.")
    ] = ""
    format: Annotated[Literal["pdf", "pdfa-2b", "pdfa-3b", "pdfua-1"], Meta(description="The kind of PDF.")] = "pdf"
    merge: Annotated[bool, Meta(description="Makes one PDF of all contents and records.")] = False
    language: Annotated[
        str,
        Meta(
            pattern=r"^([A-Za-z]{2,3}([-_][A-Za-z]{2,4}){0,2})?$",
            description="The language, such as de, en or zh-TW. By default that of the content.",
        ),
    ] = ""
    paper: Annotated[Literal["a4", "letter"], Meta(description="The paper size.")] = "a4"
    logo: Annotated[str, Meta(description="The name of an image that is sent as an asset.")] = ""
    color: Annotated[
        str, Meta(pattern=r"^(#?([0-9A-Fa-f]{3}){1,2})?$", description="The accent colour, such as #1f4e5f.")
    ] = ""
    fields: Annotated[str, Meta(description="A JSON object of values for every record that lacks them.")] = ""
    encoding: Annotated[str, Meta(description="The encoding of a CSV file, such as cp1250. By default detected.")] = ""


def _environment() -> dict[str, str]:
    # Typst allocates so much that jemalloc saves a tenth of its time.
    allocator = next(Path("/usr/lib").glob("*/libjemalloc.so.2"), None)
    return {"LD_PRELOAD": str(allocator)} if allocator else {}


_GIVES: dict[str, Value] = {"media_type": "", "page_count": 0, "deferred": False}

FUNCTION = Function(
    "typeset",
    (
        Operation("typeset", f"{__name__}.operations:typeset", TypesetParams, gives=_GIVES),
        Operation("typeset-deferred", f"{__name__}.operations:typeset_deferred", TypesetParams, gives=_GIVES),
        Operation("typeset-sample", f"{__name__}.operations:typeset_sample", TypesetParams, gives=_GIVES),
    ),
    survey=lambda settings: Survey(f"{survey('typst', 'factur-x').version}+{shipped_checksum()}"),
    warm=f"{__name__}.operations:warm",
    environment=_environment,
    templates=shipped,
)
