"""The cache entries that hold the renditions of an object's bytes, or of one part of them.

Their keys contain no engine's version, so renditions stay valid after an upgrade.
"""

from dataclasses import dataclass
from typing import Literal

from ...model.document import Document, referenced_files
from ...model.renditions import RenditionParams
from ..cache.entries import CachedResult, CacheEntry, cache_key

Kind = Literal[
    "preview",  # The PDF of a scan that has no text yet. `pdf` replaces it.
    "pdf",  # The final PDF. It has a text layer if it is a scan whose words were recognised.
    "pagecount",  # A document with the fact `page_count`. Its file is not kept.
    "picture",  # A thumbnail of one page at one width. Stored keys contain this name.
    "words",  # A document whose annexes are the recognised words. Its file is not kept.
    "text",  # The full text.
    "parts",  # The files in a mail or archive. Only their descriptions are kept.
]
Stored = dict[Kind, list[Document]]

PUBLIC_NAMES: dict[Kind, str] = {
    "pdf": "pdf",
    "preview": "pdf",
    "picture": "thumbnail",
    "pagecount": "pagecount",
    "text": "text",
}
"""The names that the parameter `make` and an object's status use."""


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

    def entries(self, new: Stored) -> list[CacheEntry]:
        made: list[CacheEntry] = []
        for kind, documents in new.items():
            files = referenced_files(() if kind in ("pagecount", "parts") else documents)
            if kind == "words":
                files.discard(documents[0].file)
            # The text of a scan, which is stored together with its PDF, is too costly to make again.
            lifetime = "permanent" if kind == "words" or (kind == "text" and "pdf" in new) else "until-evicted"
            result = CachedResult(documents, files=files)
            made.append(CacheEntry(self.key(kind), self.project, self.content, result, lifetime))
        return made
