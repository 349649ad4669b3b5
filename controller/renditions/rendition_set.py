"""The cache's entries for the renditions of some bytes, or of one part of them.

No key holds an engine's version, so an upgrade leaves every rendition standing.
"""

from dataclasses import dataclass
from typing import Literal

from ...model.document import Document, referenced_files
from ...model.renditions import RenditionParams
from ..cache.entries import CachedResult, CacheEntry, cache_key

Kind = Literal[
    "preview",  # A scan as a PDF, until `pdf` takes its place.
    "pdf",  # The final PDF: with a text layer, if it is a scan whose words were recognised.
    "pagecount",  # A document with that fact. Its file is not kept.
    "picture",  # One page at one width.
    "words",  # What OCR read, as the annexes of a document. Its file is not kept.
    "text",  # The full text.
    "parts",  # The files in a mail or archive, of which only the names are kept.
]
Kept = dict[Kind, list[Document]]


@dataclass(frozen=True)
class RenditionSet:
    project: str
    content: str
    """The SHA-256 of the object's bytes."""
    params: RenditionParams

    def key(self, kind: Kind) -> str:
        part = "" if kind == "parts" else self.params.part
        picture = (self.params.page, self.params.width) if kind == "picture" else None
        return cache_key(self.project, self.content, part, kind, picture)

    def kinds_by_key(self, *kinds: Kind) -> dict[str, Kind]:
        return {self.key(kind): kind for kind in kinds}

    def entry(self, kind: Kind, *documents: Document, permanent: bool = False) -> CacheEntry:
        files = referenced_files(() if kind in ("pagecount", "parts") else documents)
        if kind == "words":
            files.discard(documents[0].file)
        result, lifetime = CachedResult(list(documents), files=files), "permanent" if permanent else "until-evicted"
        return CacheEntry(self.key(kind), self.project, self.content, result, lifetime)
