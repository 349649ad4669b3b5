"""Picks the converter for a media type. Each loads its libraries on first use, since most engines need only one."""

from collections.abc import Callable, Iterable
from pathlib import Path
from pkgutil import resolve_name

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ..inspect import PDF
from ..inspect.pdf import converted
from . import ComposeParams
from .raster import RASTER_TYPES

Converter = Callable[[Document, Path, ComposeParams, Work], Iterable[Finding] | None]
"""Writes a document as a PDF to the path."""

_CONVERTERS = dict.fromkeys(RASTER_TYPES, "image") | {
    PDF: "rewrite",
    "text/html": "html",
    "image/svg+xml": "svg",
    "text/plain": "text",
    "text/xml": "text",
    "text/csv": "table",
    "application/epub+zip": "book",
    "application/oxps": "book",
}


def compose(document: Document, params: ComposeParams, work: Work) -> Document:
    if not (name := _CONVERTERS.get(document.media_type)):
        from ..inspect.media import describe

        raise Fault(
            "unsupported-type",
            f"'{document.name}' is {describe(work.path(document.file))} ({document.media_type}), "
            "which cannot be converted.",
            "Send a PDF, an office file, an image, a mail, a zip or tar archive, HTML or text.",
        )
    write: Converter = resolve_name(f"{__package__}.{name}:write")
    target = work.scratch / "composed.pdf"
    findings = list(write(document, target, params, work) or ())
    return converted(document, target, name, work).with_findings(*findings)
