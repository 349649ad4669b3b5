"""Saves a PDF, reads it back, and fails unless every page is unchanged."""

import zlib
from pathlib import Path
from typing import Any

import pikepdf
from pikepdf import Name

from ....model.failure import Fault
from ..faults import damaged
from .objects import at, contents, data_of, entries


def save_verified(pdf: pikepdf.Pdf, target: Path, name: str, **settings: Any) -> None:
    # A file that claims PDF/A may be of part 1, which forbids object streams.
    claims = b"pdfaid" in data_of(pdf.Root.get(Name.Metadata))
    mode = pikepdf.ObjectStreamMode.preserve if claims else pikepdf.ObjectStreamMode.generate
    defaults: dict[str, Any] = {"object_stream_mode": mode, "deterministic_id": True}
    try:
        expected = _fingerprints(pdf)
        pdf.save(target, **defaults | settings)
    except pikepdf.PdfError:
        raise damaged(name, "PDF", "some of its objects cannot be read") from None
    with pikepdf.open(target) as written:
        found = _fingerprints(written)
    if len(found) != len(expected):
        raise Fault("pages-lost", f"'{name}' has {len(found)} pages instead of {len(expected)}.", blame="system")
    for number, (before, after) in enumerate(zip(expected, found, strict=True), 1):
        if before != after:
            raise Fault("text-lost", f"Page {number} of '{name}' changed as it was written.", blame="system")


def _fingerprints(pdf: pikepdf.Pdf) -> list[tuple[list[int], list[list[str]]]]:
    """Summarises each page's drawing instructions, fonts and images. This is much faster than reading its text."""
    return [
        (
            [zlib.crc32(data_of(stream)) for stream in contents(page.obj)],
            [sorted(key for key, _ in entries(at(page.obj, "/Resources", kind))) for kind in ("/Font", "/XObject")],
        )
        for page in pdf.pages
    ]
