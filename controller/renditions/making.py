"""The operations `recall` and `keep`, which steer the flows `rendition` and `reset` between the engines' stages.

Both record what they are handed and answer with the next steps. A document's origin begins with the hash of the
object's bytes, since that alone survives every stage, and the object may change while they work.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import Connection

from ...model.document import NO_FILE, Document
from ...model.failure import Failure, Fault, suggest
from ...model.renditions import KeepParams, ObjectStatus, Wanted
from ..core import Core
from ..database.records import JobRecord
from . import borrowed, entries, objects
from .cache import Cache
from .entries import Entry
from .objects import Address, Object
from .shelf import KINDS, Kept, Shelf, steps, wishes

DELETED = "object-deleted"


@dataclass
class Making:
    core: Core
    cache: Cache
    flaw_of: Callable[[Document], Failure | None]
    on_state: Sequence[Callable[[str, ObjectStatus], None]]

    async def recall(self, job: JobRecord, seen: Document, wanted: Wanted) -> list[Document]:
        """`seen` is the object as its source described it, with or without its file."""
        if job.command.refresh and seen.file.sha256:
            await self.cache.flush()
        known = await self.core.database.write(_sight, job, seen)
        if not seen.facts["has_file"]:
            return []
        if not known.version:
            return [seen.with_facts(step="fetch")]
        # Once it is fetched, where it came from would only split the cache's keys.
        original = Document((known.content,), seen.name, seen.file, facts={} if seen.file.sha256 else seen.facts)
        shelf = Shelf(job.project, known.content, wanted)
        return await self._go_on(job, known, shelf, {}, original)

    async def keep(self, job: JobRecord, made: list[Document], params: KeepParams) -> list[Document]:
        shelf, first = Shelf(job.project, made[0].origin[0], params), _settled(made[0])
        match params.made:
            case "parts":
                return await self._keep_parts(job, shelf, made)
            case "pdf":
                return await self._keep_pdf(job, shelf, first)
            case "picture":
                await self._record(job, [shelf.entry("picture", first)])
            case "words":
                await self._record(job, [shelf.entry("words", first, dear=True)])
                return [first.with_facts(step="add-text")]
            case "text":
                await self._keep_text(job, shelf, [_settled(each) for each in made])
        return []

    async def _keep_parts(self, job: JobRecord, shelf: Shelf, made: list[Document]) -> list[Document]:
        origin, path = made[0].origin[:1], shelf.wanted.part
        parts = {"/".join(each.origin[1:]): each for each in reversed(made) if each.origin[1:]}
        entry = shelf.entry("parts", *reversed(parts.values()))
        known = await self._record(job, [entry])
        if not path:
            return []
        if not (part := parts.get(path)):
            raise Fault("no-such-part", f"The object has no part '{path}'.", suggest(path, parts))
        if code := part.facts.get("error"):
            raise Fault(str(code), str(part.facts["error_message"]))
        original = Document(origin, part.name, part.file, facts={"part": True}, annexes=part.annexes)
        return await self._go_on(job, known, shelf, {"parts": entry.result.documents}, original)

    async def _keep_pdf(self, job: JobRecord, shelf: Shelf, pdf: Document) -> list[Document]:
        if flaw := self.flaw_of(pdf):
            raise Fault.of(flaw)
        text = (await self._kept(shelf, "text")).get("text")
        final = not pdf.facts["pages_without_text"] or (text and "text_source" in text[0].facts)
        new = [shelf.entry("pdf" if final else "preview", pdf), shelf.entry("pagecount", pdf)]
        known = await self._record(job, new)
        return await self._go_on(job, known, shelf, {each.kind: [pdf] for each in new}, pdf)

    async def _keep_text(self, job: JobRecord, shelf: Shelf, made: list[Document]) -> None:
        *pdfs, text = made
        new = [shelf.entry("text", text, dear=bool(pdfs)), *(shelf.entry("pdf", pdf) for pdf in pdfs)]
        await self._record(job, new, [shelf.key("preview")])

    async def _go_on(
        self, job: JobRecord, known: Object, shelf: Shelf, new: Kept, original: Document
    ) -> list[Document]:
        kept = {**await self._kept(shelf, *(kind for kind in KINDS if kind not in new)), **new}
        following = list(steps(kept, wishes(shelf.wanted.make or known.wanted), shelf.wanted, original))
        if shelf.wanted.part:
            return following
        scan = next((each for each in following if each.facts["step"] == "recognize"), None)
        if scan and (text := await self._text_elsewhere(job, known, shelf, scan)):
            await self._keep_text(job, shelf, [kept["preview"][0], text])
            following.remove(scan)
            kept["text"], scan = [text], None
        count = len(kept["pagecount"][0].page_numbers) if "pagecount" in kept else None
        if _advanced(known, job.id, "text" in kept, bool(scan), count) != known:
            await self.core.database.write(_advance, job, shelf.content, "text" in kept, bool(scan), count)
        for listener in self.on_state if scan else ():
            listener(job.project, ObjectStatus(known.source, known.key, "in-ocr", page_count=count))
        return following

    async def _text_elsewhere(self, job: JobRecord, known: Object, shelf: Shelf, scan: Document) -> Document | None:
        """An earlier system knows nothing of a change, so only an object that was never seen to change is looked up."""
        sources = self.core.topology.declared.renditions.text_sources.get(known.source)
        if not sources or known.earlier or job.command.params.get("text") == "redo":
            return None
        asked = scan.derive(scan.name, NO_FILE, key=known.key, version=known.version, sha256=shelf.content)
        found = await borrowed.perform(self.core.root, job.project, "find-text", asked, {"sources": ",".join(sources)})
        if not (source := found.facts["text_source"]):
            return None
        return scan.derive(f"{scan.stem}.txt", found.annexes["text"], media_type="text/plain", text_source=source)

    async def _kept(self, shelf: Shelf, *kinds: str) -> Kept:
        keys = shelf.keys(*kinds)
        return {keys[key]: result.documents for key, result in (await self.cache.find(keys)).items()}

    async def _record(self, job: JobRecord, new: list[Entry], outdated: Sequence[str] = ()) -> Object:
        await self.cache.sync(new)
        known, size = await self.core.database.write(_record, job, new, outdated)
        self.cache.grown(size)
        return known


def _settled(made: Document) -> Document:
    return replace(made, facts={name: value for name, value in made.facts.items() if name not in ("step", "part")})


def _living(connection: Connection, job: JobRecord) -> Object:
    known = objects.get(connection, Address.of(job))
    if known.deleted_by > job.id:
        raise Fault(DELETED, "A later job has deleted the object.")
    return known


def _sight(connection: Connection, job: JobRecord, seen: Document) -> Object:
    """Record what the source has told. The object is left with no version if its file must be fetched."""
    before = known = _living(connection, job)
    version, content = str(seen.facts["version"]), seen.file.sha256
    if not seen.facts["has_file"]:
        known = known.with_content("", "").in_state("none", job.id)
    elif content:
        changed = content != known.content or job.command.refresh
        known = known.with_content(version, content)
        known = known.in_state("pending", job.id) if changed else known
        if job.command.refresh:
            entries.discard(connection, job.project, content, spare_dear=job.command.params.get("text") != "redo")
    elif version != known.version or job.command.refresh:
        known = replace(known, version="").in_state("pending", job.id)
    known = replace(known, wanted=str(seen.facts["wanted"]))
    if known != before:
        objects.put(connection, known)
    return known


def _record(connection: Connection, job: JobRecord, new: list[Entry], outdated: Sequence[str]) -> tuple[Object, int]:
    known = _living(connection, job)
    entries.remove(connection, outdated)
    if known.version and known.content == new[0].input and not job.command.params.get("part"):
        if new[0].kind == "text":
            objects.put(connection, known := known.in_state("done", job.id))
        elif new[0].kind in ("pdf", "preview") and known.state == "failed":
            objects.put(connection, known := known.in_state("pending", job.id))
    return known, entries.put(connection, new, time.time())


def _advance(connection: Connection, job: JobRecord, content: str, text: bool, ocr: bool, count: int | None) -> None:
    known = _living(connection, job)
    if known.content == content and known.version:
        objects.put(connection, _advanced(known, job.id, text, ocr and known.state != "done", count))


def _advanced(known: Object, job: int, text: bool, ocr: bool, count: int | None) -> Object:
    state = "done" if text else "in-ocr" if ocr else known.state
    if state in ("pending", "none", "deleted"):
        state = "pending" if "text" in wishes(known.wanted) else "none"
    known = known if state == known.state else known.in_state(state, job)
    return replace(known, page_count=count or known.page_count)


def note_ending(connection: Connection, job: JobRecord) -> None:
    """Of a job that failed or was cancelled. A picture or a part that fails says nothing about the full text."""
    known, outcome = objects.get(connection, Address.of(job)), job.outcome
    if not outcome or known.deleted_by > job.id or job.command.params.get("part"):
        return
    failures = [outcome.failure, *(each.failure for each in outcome.documents if each.facts.get("step") != "render")]
    if failure := next(filter(None, failures), None):
        if known.state != "done" or failure.code == "missing-key":
            objects.put(connection, known.failed(failure, job.id))
    elif known.last_job == job.id and known.state in ("pending", "in-ocr"):
        objects.put(connection, known.in_state("pending", 0))
