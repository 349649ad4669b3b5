"""Reads a document that is text, such as a text file, CSV, HTML or a calendar."""

from ...model.document import Document, Finding
from ...model.function import Work
from .encodings import Decoder, without_filler

COLUMNS_PER_PAGE, LINES_PER_PAGE = 92, 66
"""What fits on an A4 page of plain text."""


def read_text(document: Document, encoding: str, work: Work) -> tuple[str, list[Finding]]:
    return decode_text(read_within_page_limit(document, work), document, encoding)


def read_within_page_limit(document: Document, work: Work) -> bytes:
    """Returns the file's bytes. A text that must exceed the limit of pages is refused before any of it is laid out."""
    what = f"The number of pages of '{document.name}'"
    work.limits.enforce("pages", document.file.size / (COLUMNS_PER_PAGE * LINES_PER_PAGE * 3), what)
    data = work.path(document.file).read_bytes()
    work.limits.enforce("pages", data.count(b"\n") / LINES_PER_PAGE, what)
    return data


def decode_text(data: bytes, document: Document, encoding: str) -> tuple[str, list[Finding]]:
    decoder = Decoder(document.name, encoding)
    return decoder.decode(without_filler(data), str(document.facts.get("charset", ""))), decoder.findings
