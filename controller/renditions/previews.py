"""Finds the rendition that a URL asks for, and has it made at once if it is missing or stale."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from ...model.command import Command
from ...model.document import NO_FILE, Document
from ...model.failure import Fault, suggest
from ...model.renditions import ObjectStatus, Wanted
from ..access import Requester
from ..core import Core
from ..database.records import JobRecord
from . import borrowed, entries, objects, statuses
from .cache import Cache
from .objects import Address, Object
from .shelf import Shelf, wishes

Kind = Literal["pdf", "picture", "pagecount", "text", "parts"]

_TRIES = 3
"""An object may change, or a rendition be evicted, between its making and its reading."""
_UNWATCHED = -1000
"""The priority of OCR behind a provisional preview: after all that callers wait for, and still before the backlog."""


class Asked(NamedTuple):
    address: Address
    kind: Kind
    wanted: Wanted
    requester: str


@dataclass(slots=True)
class Found:
    known: Object
    kind: Kind
    key: str
    documents: list[Document]
    provisional: bool


class Previews:
    def __init__(self, core: Core, cache: Cache, thumbnail: Wanted) -> None:
        self._core = core
        self._cache = cache
        self.thumbnail = thumbnail
        self._making: dict[object, asyncio.Task[JobRecord]] = {}

    def check(self, address: Address) -> None:
        sources = self._core.topology.declared.sources
        if address.source not in sources or address.project not in sources[address.source].projects:
            granted = (name for name, source in sources.items() if address.project in source.projects)
            message = f"The project '{address.project}' has no source '{address.source}'."
            raise Fault("not-found", message, suggest(address.source, granted))
        check_key(address.key)

    async def recorded(self, asked: Asked) -> tuple[Object, Found | None]:
        """As it was when the source was last asked."""
        known, found = await self._core.database.read(_look, asked)
        if found:
            self._cache.touch([found.key])
        return known, found

    async def current(self, asked: Asked) -> Found | JobRecord | None:
        """None for an object with no file, and the job if that did not succeed."""
        for _ in range(_TRIES):
            seen = await self._identify(asked.address)
            if not seen.facts["has_file"]:
                return None
            version = seen.facts["version"]
            known, found = await self.recorded(asked)
            if not (found and known.version == version):
                job = await asyncio.shield(self._make(asked, str(version), _to_make(asked.kind), 0))
                if job.state != "succeeded":
                    return job
                known, found = await self.recorded(asked)
            if found and known.version == version:
                found.provisional &= "text" in wishes(str(seen.facts["wanted"]))
                if found.provisional and known.blame != "input":
                    self._make(asked, str(version), "pdf,text", _UNWATCHED)
                return found
        raise Fault("object-changing", "The object changes faster than it is rendered.", "Try again.", "passing")

    async def drop(self, found: Found) -> None:
        await self._core.database.write(entries.remove, [found.key])

    async def status(self, address: Address) -> ObjectStatus:
        """Makes nothing."""
        seen = await self._identify(address)
        known = await self._core.database.write(objects.get, address)
        outdated = known.version != seen.facts["version"] and (known.version or known.state != "failed")
        if outdated or not seen.facts["has_file"]:
            wanted = seen.facts["has_file"] and "text" in wishes(str(seen.facts["wanted"]))
            return ObjectStatus(address.source, address.key, "pending" if wanted else "none")
        return (await self._core.database.read(statuses.of, [known], self.thumbnail))[0]

    async def _identify(self, address: Address) -> Document:
        document = Document(("1",), "", NO_FILE, facts={"source": address.source, "key": address.key})
        return await borrowed.perform(self._core.root, address.project, "identify", document, {})

    def _make(self, asked: Asked, version: str, make: str, priority: int) -> asyncio.Task[JobRecord]:
        """Requests for the same thing share one job."""
        what = asked.address, version, replace(asked.wanted, make=make), priority
        if what not in self._making:
            self._making[what] = asyncio.create_task(self._submit(asked, make, priority))
            self._making[what].add_done_callback(lambda _: self._made(what))
        return self._making[what]

    def _made(self, what: object) -> None:
        if not (making := self._making.pop(what)).cancelled():
            making.exception()  # Nobody may be waiting to hear it.

    async def _submit(self, asked: Asked, make: str, priority: int) -> JobRecord:
        wanted = asked.wanted
        params = asked.address._asdict() | {"make": make, "priority": priority}
        params |= {"part": wanted.part, "page": wanted.page, "width": wanted.width}
        command = Command("rendition", params=[(name, str(value)) for name, value in params.items()], exempt=True)
        # To see a rendition is a viewer's right, whether or not somebody has had it made before.
        requester = Requester(asked.requester, {asked.address.project: "submitter"})
        return (await self._core.jobs.submit([command], requester))[0]


def check_key(key: str) -> None:
    if not 0 < len(key) <= 1024 or "\0" in key:
        raise Fault("bad-key", "A key is 1 to 1,024 characters on one line.", "Check the key.")


def _to_make(kind: Kind) -> str:
    return "thumbnail" if kind == "picture" else kind


def _look(connection: Connection, asked: Asked) -> tuple[Object, Found | None]:
    known = objects.get(connection, asked.address)
    kinds: Sequence[str] = ("pdf", "preview") if asked.kind == "pdf" else (asked.kind,)
    keys = Shelf(known.project, known.content, asked.wanted).keys(*kinds)
    results = entries.find(connection, keys)
    key = next((key for key in keys if key in results), None)
    return known, Found(known, asked.kind, key, results[key].documents, keys[key] == "preview") if key else None
