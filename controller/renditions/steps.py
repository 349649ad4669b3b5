"""Which steps would make the renditions that are missing. Each is a document whose fact `step` names a stage."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...model.document import Document
from ...model.failure import Failure
from ...model.renditions import RenditionParams
from .rendition_set import Kept


def next_steps(kept: Kept, make: set[str], params: RenditionParams, original: Document) -> Iterator[Document]:
    """Those that can be taken now. `original` has no file until it is fetched."""
    if params.make == "parts":
        if "parts" not in kept:
            yield step("unpack" if original.file.sha256 else "fetch", original)
        return
    pdfs = kept.get("pdf") or kept.get("preview")
    lacks_picture = "thumbnail" in make and "picture" not in kept
    lacks_count = "pagecount" in make and "pagecount" not in kept
    lacks_text = "text" in make and "text" not in kept
    if not pdfs or lacks_count:
        if "pdf" in make or lacks_picture or lacks_count or lacks_text:
            yield _towards_pdf(original, params)
        return
    pdf = replace(pdfs[0], origin=original.origin, findings=())
    if lacks_picture:
        yield _page(step("render", pdf), params.page)
    if "pdf" in kept:
        if lacks_text:
            yield step("transcribe", pdf)
    elif "words" in kept and (words := kept["words"][0]).page_numbers == pdf.page_numbers:
        if lacks_text or "pdf" in make:
            confidence = words.facts.get("confidence", 1.0)
            yield step("add-text", pdf.with_annexes(words.annexes).with_facts(confidence=confidence))
    elif "text" in make:
        yield step("recognize", pdf)


def step(name: str, document: Document) -> Document:
    return document.with_facts(step=name)


def _towards_pdf(original: Document, params: RenditionParams) -> Document:
    if not original.file.sha256:
        return step("fetch", original)
    still_packed = params.part and "part" not in original.facts
    return step("unpack" if still_packed else "convert", original)


def _page(pdf: Document, page: int) -> Document:
    if page in pdf.page_numbers:
        return replace(pdf, pages=(page, page))
    message = f"There is no page {page}: the last is {len(pdf.page_numbers)}."
    return pdf.failed(Failure("no-such-page", message, "Ask for another."))
