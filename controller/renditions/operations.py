"""The operations that look up and store an object's renditions. The controller runs them itself.

`look-up` replaces the document's origin with the hash of the object's bytes. The origin survives every stage, so each
result is stored under the bytes that it was made from, even if the object has changed meanwhile.
"""

from collections.abc import Callable
from functools import partial
from typing import get_args

from msgspec.structs import replace

from ...model.document import NO_FILE, Document
from ...model.failure import Failure, Fault, suggest
from ...model.renditions import LOOKUP_FACTS, ObjectStatus, RenditionParams, renditions_in
from ..cache.cache import Cache
from ..database.records import JobRecord
from ..jobs.root_node import notify
from ..jobs.services import JobServices
from . import objects, states
from .objects import ObjectAddress, ObjectRecord
from .rendition_set import PUBLIC_NAMES, Kind, RenditionSet, Stored


class RenditionOperations:
    def __init__(self, services: JobServices, cache: Cache) -> None:
        self._database = services.database
        self._text_sources = services.topology.declared.renditions.text_sources
        self._cache = cache
        self.on_ocr: list[Callable[[str, ObjectStatus], None]] = []
        """These listeners are called with the project and the object's status when its OCR begins."""

    async def look_up(self, job: JobRecord, documents: list[Document], params: RenditionParams) -> list[Document]:
        """Records the object's version, and returns what its missing renditions are made from.

        That is the stored PDF if there is one, and otherwise the object itself, which may still have to be fetched.
        """
        [original] = documents
        fetched = bool(original.file.sha256)
        if job.command.refresh and fetched:
            await self._cache.flush()  # Only the entries that are in the table can be discarded.
        record = await self._database.write(states.record_version, job, original, params.text == "keep")
        if not record.version:
            return [original] if original.facts["has_file"] else []
        renditions = RenditionSet(job.project, record.content, params)
        stored = await self._find(renditions)
        missing = renditions_in(params.make or record.wanted) - {PUBLIC_NAMES.get(kind) for kind in stored}
        # Unpacking and converting need the original, and the page count is stored by the conversion.
        needs_original = "pagecount" in missing or (params.make == "parts" and "parts" not in stored)
        if ("pdf" in stored or "preview" in stored) and not needs_original:
            return await self._stored_pdf(job, record, renditions, stored)
        await self._record_progress(job, record, renditions, stored, in_ocr=False)
        # A fetched file loses the facts of its source, so that all keys with these bytes share one conversion.
        original = Document((record.content,), original.name, original.file, facts={} if fetched else original.facts)
        return [original] if missing or needs_original else []

    async def store_parts(self, job: JobRecord, unpacked: list[Document], params: RenditionParams) -> list[Document]:
        """Stores the list of parts, and returns the part that was asked for."""
        parts: dict[str, Document] = {}
        for document in unpacked:
            if path := "/".join(document.origin[1:]).strip():  # The parameter `part` is stripped too.
                parts.setdefault(path, document)
        await self._store(job, _renditions_of(job, unpacked, params), {"parts": list(parts.values())})
        if not params.part:
            return []
        if not (part := parts.get(params.part)):
            raise Fault("no-such-part", f"The object has no part '{params.part}'.", suggest(params.part, parts))
        if code := part.facts.get("error"):
            raise Fault(str(code), str(part.facts["error_message"]))
        return [] if params.make == "parts" else [Document(part.origin[:1], part.name, part.file, annexes=part.annexes)]

    async def store_pdf(self, job: JobRecord, pdfs: list[Document], params: RenditionParams) -> list[Document]:
        """Stores the PDF and its page count, and then returns what `look_up` would."""
        renditions = _renditions_of(job, pdfs, params)
        stored = await self._find(renditions)
        has_found_text = "text" in stored and "text_source" in stored["text"][0].facts
        awaits_ocr = pdfs[0].facts["pages_without_text"] and not has_found_text
        new: Stored = {"preview" if awaits_ocr else "pdf": pdfs, "pagecount": pdfs}
        record = await self._store(job, renditions, new)
        return await self._stored_pdf(job, record, renditions, stored | new)

    async def store_thumbnail(self, job: JobRecord, made: list[Document], params: RenditionParams) -> list[Document]:
        await self._store(job, _renditions_of(job, made, params), {"picture": made})
        return []

    async def store_words(self, job: JobRecord, scans: list[Document], params: RenditionParams) -> list[Document]:
        await self._store(job, _renditions_of(job, scans, params), {"words": [_without_lookup_facts(scans[0])]})
        return [scans[0].with_facts(stored_words=True)]

    async def store_text(self, job: JobRecord, made: list[Document], params: RenditionParams) -> list[Document]:
        """Stores the full text. The text of a scan comes after its final PDF, which is stored with it."""
        *pdfs, text = made
        new: Stored = {"text": [text], "pdf": [_without_lookup_facts(pdfs[0])]} if pdfs else {"text": [text]}
        await self._store(job, _renditions_of(job, made, params), new)
        return []

    async def store_found_text(self, job: JobRecord, scans: list[Document], params: RenditionParams) -> list[Document]:
        """Takes a scan and the answer of `find-text`. Stores the text, or returns the scan for OCR if there is none."""
        if len(scans) == 1:
            return []  # `find-text` has failed, and the job must not run OCR instead.
        scan, answer = scans
        if source := answer.facts["text_source"]:
            text = scan.derive(f"{scan.stem}.txt", answer.annexes["text"], media_type="text/plain", text_source=source)
            return await self.store_text(job, [scan, text], params)
        record = await self._database.read(objects.get, ObjectAddress.from_job(job))
        await self._record_progress(job, record, _renditions_of(job, scans, params), {"pagecount": scans}, in_ocr=True)
        return [_as_input(_without_lookup_facts(scan))]

    async def _stored_pdf(
        self, job: JobRecord, record: ObjectRecord, renditions: RenditionSet, stored: Stored
    ) -> list[Document]:
        """Returns a page of the stored PDF if the thumbnail is missing, and the whole PDF if its text is missing.

        If an earlier system may have that text, a document without a file follows, with the keys for `find-text`.
        """
        params, wanted = renditions.params, renditions_in(renditions.params.make or record.wanted)
        pdf = replace((stored.get("pdf") or stored["preview"])[0], origin=(renditions.content,))
        page = _page_to_render(pdf, params.page) if "thumbnail" in wanted and "picture" not in stored else None
        whole = _pdf_lacking_text(pdf, stored, wanted)
        in_ocr = bool(whole and whole.facts["pages_without_text"] and "stored_words" not in whole.facts)
        # An earlier system can have only the text of the whole object, and only of its first version.
        sources, question = self._text_sources.get(record.source), None
        redoes_text = job.command.refresh and params.text == "redo"
        if in_ocr and sources and not (params.part or record.earlier or redoes_text):
            whole, in_ocr = pdf.with_facts(stored_pdf=True, text_sources=",".join(sources)), False
            keys = {"key": record.key, "version": record.version, "sha256": renditions.content}
            question = Document(pdf.origin, pdf.name, NO_FILE, facts=whole.facts | keys | {"has_file": False})
        await self._record_progress(job, record, renditions, stored, in_ocr)
        return [document for document in (page, whole, question) if document]

    async def _record_progress(
        self, job: JobRecord, record: ObjectRecord, renditions: RenditionSet, stored: Stored, in_ocr: bool
    ) -> None:
        """Updates the object's state and page count. The renditions of a part do not affect them."""
        if renditions.params.part:
            return
        page_count = len(stored["pagecount"][0].page_numbers) if "pagecount" in stored else None
        progress = states.TextProgress(has_text="text" in stored, in_ocr=in_ocr, page_count=page_count)
        if progress.applied_to(record, job.id) != record:
            await self._database.write(states.record_progress, job, renditions.content, progress)
        if in_ocr:
            status = ObjectStatus(record.source, record.key, "in-ocr", page_count=page_count)
            notify(self.on_ocr, job.id, job.project, status)

    async def _find(self, renditions: RenditionSet) -> Stored:
        kinds = renditions.kinds_by_key(*get_args(Kind))
        return {kinds[key]: result.documents for key, result in (await self._cache.find(kinds)).items()}

    async def _store(self, job: JobRecord, renditions: RenditionSet, new: Stored) -> ObjectRecord:
        """Writes the renditions and the object's row in one transaction, unless the object has been deleted."""
        update_object = partial(states.record_stored, job=job, renditions=renditions, kinds=new.keys())
        return await self._cache.put(renditions.entries(new), update_object)


def _renditions_of(job: JobRecord, documents: list[Document], params: RenditionParams) -> RenditionSet:
    return RenditionSet(job.project, documents[0].origin[0], params)


def _without_lookup_facts(pdf: Document) -> Document:
    """Removes the facts that were added to the stored PDF for this job."""
    return replace(pdf, facts={name: value for name, value in pdf.facts.items() if name not in LOOKUP_FACTS})


def _as_input(pdf: Document) -> Document:
    """Prepares the stored PDF as the input of other renditions, which should not repeat its findings."""
    return replace(pdf, findings=()).with_facts(stored_pdf=True)


def _page_to_render(pdf: Document, page: int) -> Document:
    pdf = _as_input(pdf).with_facts(lacks_thumbnail=True)
    if page in pdf.page_numbers:
        return replace(pdf, pages=(page, page))
    message = f"There is no page {page}: the last is {len(pdf.page_numbers)}."
    return pdf.failed(Failure("no-such-page", message, "Ask for another page."))


def _pdf_lacking_text(pdf: Document, stored: Stored, wanted: set[str]) -> Document | None:
    """Returns the PDF, with any stored words, if the full text or the text layer of a scan has to be made."""
    lacks_text, lacks_layer = "text" in wanted and "text" not in stored, "pdf" not in stored
    words = stored["words"][0] if "words" in stored and pdf.facts["pages_without_text"] else None
    if words and words.page_numbers == pdf.page_numbers:
        facts = {"stored_words": True, "confidence": words.facts.get("confidence", 1.0)}
        scan = _as_input(pdf).with_annexes(words.annexes).with_facts(**facts)
        return scan if lacks_text or (lacks_layer and "pdf" in wanted) else None
    # Adding the text layer needs OCR in this case, and a request for only the PDF does not start OCR.
    return _as_input(pdf) if lacks_text or (lacks_layer and "text" in wanted) else None
