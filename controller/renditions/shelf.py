"""The renditions of some bytes, or of one part of them, and which steps would make those that are missing.

    preview     a scan as a PDF, until `pdf` takes its place
    pdf         the PDF for good: with a text layer, if it is a scan whose words were recognised
    pagecount   a document with that fact
    picture     one page at one width
    words       what OCR read, as the annexes of a document
    text        the full text
    parts       the files in a mail or archive, of which only the names are kept

No key holds an engine's version, so an upgrade leaves every rendition standing.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from ...model.document import Document, files_of
from ...model.failure import Failure
from ...model.renditions import Wanted
from .entries import Entry, Result, key_of

KINDS = ("preview", "pdf", "pagecount", "picture", "words", "text", "parts")
Kept = Mapping[str, list[Document]]
"""By kind."""


def wishes(listed: str) -> set[str]:
    return set(re.findall(r"\w+", listed or "pdf thumbnail pagecount text"))


@dataclass(frozen=True)
class Shelf:
    project: str
    content: str
    wanted: Wanted

    def key(self, kind: str) -> str:
        picture = (self.wanted.page, self.wanted.width) if kind == "picture" else None
        return key_of(self.project, self.content, "" if kind == "parts" else self.wanted.part, kind, picture)

    def keys(self, *kinds: str) -> dict[str, str]:
        """The kinds by their keys."""
        return {self.key(kind): kind for kind in kinds}

    def entry(self, kind: str, *documents: Document, dear: bool = False) -> Entry:
        files = files_of(() if kind in ("pagecount", "parts") else documents)
        if kind == "words":
            files.discard(documents[0].file)
        result = Result(list(documents), files=files)
        return Entry(self.key(kind), self.project, self.content, kind, result, dear)


def steps(kept: Kept, make: set[str], wanted: Wanted, original: Document) -> Iterator[Document]:
    """A document for each step that can be taken now. `original` has no file until it is fetched or unpacked."""
    pdf = next(iter(kept.get("pdf") or kept.get("preview") or ()), None)
    words = kept["words"][0] if "words" in kept else None
    picture, text = "thumbnail" in make and "picture" not in kept, "text" in make and "text" not in kept
    count = "pagecount" in make and "pagecount" not in kept
    if wanted.make == "parts" and "parts" not in kept:
        yield _step("unpack" if original.file.sha256 else "fetch", original)
    elif not pdf or count:
        if picture or text or count or "pdf" in make:
            packed = wanted.part and "part" not in original.facts
            yield _step("fetch" if not original.file.sha256 else "unpack" if packed else "convert", original)
    else:
        pdf = replace(pdf, origin=original.origin, findings=())
        if picture:
            yield _picture(_step("render", pdf), wanted.page)
        if "pdf" in kept:
            yield from [_step("transcribe", pdf)] * text
        elif words and words.page_numbers == pdf.page_numbers:
            read = pdf.with_annexes(words.annexes).with_facts(confidence=words.facts.get("confidence", 1.0))
            yield from [_step("add-text", read)] * (text or "pdf" in make)
        elif "text" in make:
            yield _step("recognize", pdf)


def _step(name: str, document: Document) -> Document:
    return document.with_facts(step=name)


def _picture(pdf: Document, page: int) -> Document:
    if page in pdf.page_numbers:
        return replace(pdf, pages=(page, page))
    message = f"There is no page {page}: the last is {len(pdf.page_numbers)}."
    return pdf.failed(Failure("no-such-page", message, "Ask for another."))
