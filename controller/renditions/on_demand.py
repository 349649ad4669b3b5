"""Finds the rendition that a URL asks for, and runs a job to make it if it is missing or stale."""

import asyncio
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from ...model.command import Command, Input
from ...model.document import NO_FILE, Document
from ...model.failure import Fault, suggest
from ...model.flow import Flow
from ...model.renditions import ObjectStatus, Part, RenditionParams, renditions_in
from ..access import Requester
from ..cache import entries
from ..cache.cache import Cache
from ..database.records import JobRecord
from ..jobs.services import JobServices
from ..jobs.transient import run_transient_job
from . import objects
from .objects import ObjectAddress, ObjectRecord
from .rendition_set import Kind, RenditionSet
from .statuses import read_statuses

_TRIES = 3
"""Between the making and the reading of a rendition, the object may change or the rendition may be evicted."""
_BACKGROUND_PRIORITY = -1000
"""The OCR after a provisional preview runs after all other sync jobs, but still before the async ones."""
_HASH_DIGITS = 16


class RenditionRequest(NamedTuple):
    address: ObjectAddress
    kind: Kind
    params: RenditionParams
    requester: str


@dataclass(slots=True)
class Rendition:
    record: ObjectRecord
    kind: Kind
    key: str
    documents: list[Document]
    provisional: bool

    @property
    def body(self) -> bytes | None:
        """The content of a rendition that is not a stored file, or None."""
        if self.kind == "pagecount":
            return b"%d" % len(self.documents[0].page_numbers)
        if self.kind == "parts":
            return msgspec.json.encode([Part.from_document(document) for document in self.documents])
        return None

    @property
    def sha256(self) -> str:
        return self.documents[0].file.sha256 if (body := self.body) is None else sha256(body).hexdigest()

    @property
    def version(self) -> str:
        """The `v` of its versioned URL: the first digits of the object's hash and of its own hash."""
        return self.record.content[:_HASH_DIGITS] + self.sha256[:_HASH_DIGITS]


class OnDemandRenditions:
    def __init__(self, services: JobServices, cache: Cache, flow: Flow | None) -> None:
        self._services = services
        self._cache = cache
        self.defaults = replace(RenditionParams.passed_by(flow, {}), part="")
        self._jobs: dict[object, asyncio.Task[JobRecord]] = {}

    def check_address(self, address: ObjectAddress) -> None:
        sources = self._services.topology.declared.sources
        if address.source not in sources or address.project not in sources[address.source].projects:
            granted = (name for name, source in sources.items() if address.project in source.projects)
            message = f"The project '{address.project}' has no source '{address.source}'."
            raise Fault("not-found", message, suggest(address.source, granted))
        address.check_key()

    async def current(self, request: RenditionRequest) -> Rendition | JobRecord | None:
        """Returns the current rendition, or None if the object has no file, or the job if that did not succeed."""
        for _ in range(_TRIES):
            described = await self._identify(request.address)
            if not described.facts["has_file"]:
                return None
            version = str(described.facts["version"])
            record, rendition = await self._find_stored(request)
            if not (rendition and record.version == version):
                make = "thumbnail" if request.kind == "picture" else request.kind
                job = await asyncio.shield(self._make(request, version, make))
                if job.state != "succeeded":
                    return job
                record, rendition = await self._find_stored(request)
            if rendition and record.version == version:
                rendition.provisional = rendition.provisional and _wants_text(described)
                if rendition.provisional and record.blame != "input":
                    self._make(request, version, "pdf,text", _BACKGROUND_PRIORITY)
                return rendition
        raise Fault("object-changing", "The object changes faster than it is rendered.", "Try again.", "passing")

    async def at_version(self, request: RenditionRequest, version: str) -> Rendition | JobRecord:
        """Returns the rendition for a versioned URL. The source is asked only if it was evicted or made again."""
        record, recorded = await self._find_stored(request)
        if recorded and recorded.version == version:
            return recorded
        if record.content.startswith(version[:_HASH_DIGITS]):
            found = await self.current(request)
            if isinstance(found, JobRecord) or (found and found.record.content == record.content):
                return found
        raise Fault("not-found", "The object has changed or was deleted since that version.", "Ask without 'v'.")

    async def discard(self, damaged: Rendition) -> None:
        await self._services.database.write(entries.remove, [damaged.key])

    async def status(self, address: ObjectAddress) -> ObjectStatus:
        """Returns the status of the object's current version, without making any rendition."""
        described = await self._identify(address)
        if not described.facts["has_file"]:
            return ObjectStatus(address.source, address.key, "none")
        # This read is queued behind the pending writes, so that it sees every job that has ended.
        record = await self._services.database.write(objects.get, address)
        failed_to_fetch = record.state == "failed" and not record.version
        if record.version == described.facts["version"] or failed_to_fetch:
            return (await self._services.database.read(read_statuses, [record], self.defaults))[0]
        return ObjectStatus(address.source, address.key, "pending" if _wants_text(described) else "none")

    async def _identify(self, address: ObjectAddress) -> Document:
        document = Document(("1",), "", NO_FILE, facts={"source": address.source, "key": address.key})
        return await run_transient_job(self._services, address.project, "identify-object", document, {})

    async def _find_stored(self, request: RenditionRequest) -> tuple[ObjectRecord, Rendition | None]:
        """Returns the object and its rendition as they were when the source was last asked."""
        record, rendition = await self._services.database.read(_read_rendition, request)
        if rendition:
            self._cache.touch([rendition.key])
        return record, rendition

    def _make(self, request: RenditionRequest, version: str, make: str, priority: int = 0) -> asyncio.Task[JobRecord]:
        """Starts a job to make a rendition. Simultaneous requests for the same rendition share one job."""
        params = replace(request.params, make=make)
        key = request.address, version, params, priority
        if key not in self._jobs:
            self._jobs[key] = asyncio.create_task(self._submit(request._replace(params=params), priority))
            self._jobs[key].add_done_callback(lambda _: self._forget_job(key))
        return self._jobs[key]

    def _forget_job(self, key: object) -> None:
        if not (job := self._jobs.pop(key)).cancelled():
            job.exception()  # This keeps asyncio from logging the error of a job that nobody awaits.

    async def _submit(self, request: RenditionRequest, priority: int) -> JobRecord:
        project, source, key = request.address
        params = msgspec.structs.asdict(request.params) | {"project": project, "priority": priority}
        command = Command(
            "rendition",
            params=[(name, str(value)) for name, value in params.items()],
            inputs=[Input("", source=source, key=key)],
            exempt=True,
        )
        # A viewer may see any rendition, including one that has to be made first.
        [job] = await self._services.submission.submit([command], Requester(request.requester, {project: "submitter"}))
        return job


def _wants_text(described: Document) -> bool:
    return "text" in renditions_in(str(described.facts["wanted"]))


def _read_rendition(connection: Connection, request: RenditionRequest) -> tuple[ObjectRecord, Rendition | None]:
    record = objects.get(connection, request.address)
    acceptable: list[Kind] = ["pdf", "preview"] if request.kind == "pdf" else [request.kind]
    kinds = RenditionSet(record.project, record.content, request.params).kinds_by_key(*acceptable)
    results = entries.find(connection, kinds)
    for key, kind in kinds.items():
        if key in results:
            return record, Rendition(record, request.kind, key, results[key].documents, provisional=kind == "preview")
    return record, None
