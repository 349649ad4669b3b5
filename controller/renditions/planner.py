"""The operations `recall` and `keep`, which steer the flows `rendition` and `reset` between the engines' stages.

Both record what they are handed and answer with the next steps. A document's origin begins with the hash of the
object's bytes, since that alone survives every stage, and the object may change while they work.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from msgspec.structs import replace

from ...model.document import NO_FILE, Document
from ...model.failure import Fault, suggest
from ...model.renditions import KeepParams, ObjectStatus, RenditionParams, renditions_in
from ..cache.cache import Cache
from ..cache.entries import CacheEntry
from ..database.records import JobRecord
from ..jobs.root_node import notify
from ..jobs.services import JobServices
from . import direct, states
from .objects import ObjectRecord
from .rendition_set import Kept, Kind, RenditionSet
from .steps import next_steps, step


@dataclass
class Planner:
    services: JobServices
    cache: Cache
    on_ocr: Sequence[Callable[[str, ObjectStatus], None]]

    async def recall(self, job: JobRecord, described: Document, params: RenditionParams) -> list[Document]:
        """`described` is the object as its source told it, with or without its file."""
        fetched = bool(described.file.sha256)
        if job.command.refresh and fetched:
            await self.cache.flush()  # So that all that is to be discarded is in the table.
        record = await self.services.database.write(states.record_description, job, described)
        if not described.facts["has_file"]:
            return []
        if not record.version:
            return [step("fetch", described)]
        # Once it is fetched, where it came from would only split the cache's keys.
        original = Document((record.content,), described.name, described.file, facts={} if fetched else described.facts)
        return await self._plan(job, record, RenditionSet(job.project, record.content, params), original, new={})

    async def keep(self, job: JobRecord, made: list[Document], params: KeepParams) -> list[Document]:
        renditions, first = RenditionSet(job.project, made[0].origin[0], params), _without_step(made[0])
        match params.made:
            case "parts":
                return await self._keep_parts(job, renditions, made)
            case "pdf":
                return await self._keep_pdf(job, renditions, first)
            case "words":
                await self._write(job, [renditions.entry("words", first, permanent=True)])
                return [step("add-text", first)]
            case "picture":
                await self._write(job, [renditions.entry("picture", first)])
            case "text":
                await self._keep_text(job, renditions, [_without_step(each) for each in made])
        return []

    async def _keep_parts(self, job: JobRecord, renditions: RenditionSet, unpacked: list[Document]) -> list[Document]:
        parts: dict[str, Document] = {}
        for document in unpacked:
            if path := "/".join(document.origin[1:]).strip():  # As parameters are stripped.
                parts.setdefault(path, document)
        record = await self._write(job, [renditions.entry("parts", *parts.values())])
        if not (path := renditions.params.part):
            return []
        if not (part := parts.get(path)):
            raise Fault("no-such-part", f"The object has no part '{path}'.", suggest(path, parts))
        if code := part.facts.get("error"):
            raise Fault(str(code), str(part.facts["error_message"]))
        original = Document(part.origin[:1], part.name, part.file, facts={"part": True}, annexes=part.annexes)
        return await self._plan(job, record, renditions, original, new={"parts": list(parts.values())})

    async def _keep_pdf(self, job: JobRecord, renditions: RenditionSet, pdf: Document) -> list[Document]:
        text = (await self._find(renditions, "text")).get("text")
        awaits_ocr = pdf.facts["pages_without_text"] and not (text and "text_source" in text[0].facts)
        kinds: list[Kind] = ["preview" if awaits_ocr else "pdf", "pagecount"]
        record = await self._write(job, [renditions.entry(kind, pdf) for kind in kinds])
        return await self._plan(job, record, renditions, pdf, new={kind: [pdf] for kind in kinds})

    async def _keep_text(self, job: JobRecord, renditions: RenditionSet, made: list[Document]) -> None:
        """The text of a scan comes after the PDF that takes the preview's place."""
        *pdfs, text = made
        new = [renditions.entry("text", text, permanent=bool(pdfs)), *(renditions.entry("pdf", pdf) for pdf in pdfs)]
        await self._write(job, new, outdated=[renditions.key("preview")])

    async def _plan(
        self, job: JobRecord, record: ObjectRecord, renditions: RenditionSet, original: Document, new: Kept
    ) -> list[Document]:
        """The next steps, of which the object's state then tells. `new` are the renditions that were just written."""
        params = renditions.params
        kept = await self._find(renditions, *(kind for kind in get_args(Kind) if kind not in new)) | new
        steps = list(next_steps(kept, renditions_in(params.make or record.wanted), params, original))
        if params.part:
            return steps
        scan = next((each for each in steps if each.facts["step"] == "recognize"), None)
        if scan and (text := await self._text_from_sources(job, record, renditions.content, scan)):
            await self._keep_text(job, renditions, [kept["preview"][0], text])
            steps.remove(scan)
            kept["text"], scan = [text], None
        page_count = len(kept["pagecount"][0].page_numbers) if "pagecount" in kept else None
        progress = states.Progress(has_text="text" in kept, in_ocr=bool(scan), page_count=page_count)
        if progress.applied_to(record, job.id) != record:
            await self.services.database.write(states.record_progress, job, renditions.content, progress)
        if scan:
            status = ObjectStatus(record.source, record.key, "in-ocr", page_count=page_count)
            notify(self.on_ocr, job.id, job.project, status)
        return steps

    async def _text_from_sources(
        self, job: JobRecord, record: ObjectRecord, content: str, scan: Document
    ) -> Document | None:
        """An earlier system knows nothing of a change, so only an object that was never seen to change is looked up."""
        sources = self.services.topology.declared.renditions.text_sources.get(record.source)
        if not sources or record.earlier or job.command.params.get("text") == "redo":
            return None
        clues = scan.derive(scan.name, NO_FILE, key=record.key, version=record.version, sha256=content)
        found = await direct.perform(
            self.services.root, job.project, "find-text", clues, {"sources": ",".join(sources)}
        )
        if not (source := found.facts["text_source"]):
            return None
        return scan.derive(f"{scan.stem}.txt", found.annexes["text"], media_type="text/plain", text_source=source)

    async def _find(self, renditions: RenditionSet, *kinds: Kind) -> Kept:
        by_key = renditions.kinds_by_key(*kinds)
        return {by_key[key]: result.documents for key, result in (await self.cache.find(by_key)).items()}

    async def _write(self, job: JobRecord, new: list[CacheEntry], outdated: Sequence[str] = ()) -> ObjectRecord:
        return await self.cache.put(new, lambda connection: states.record_renditions(connection, job, new, outdated))


def _without_step(made: Document) -> Document:
    return replace(made, facts={name: value for name, value in made.facts.items() if name not in ("step", "part")})
