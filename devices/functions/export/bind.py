"""The operation `bind`: merges the converted parts of one mail or archive, with bookmarks that show their nesting."""

from collections.abc import Sequence

from msgspec.structs import replace

from ....model.document import Document
from ....model.function import Params, Work
from ....model.naming import words_in
from ...formats.declarations import PDF
from ...formats.media_types import E_INVOICE
from ...formats.office.media_types import FILTERS
from ...formats.pdf.attachments import has_other_content
from ...formats.pdf.merging.merge import PdfMerger, PdfSection
from ...formats.pdf.saving import save_verified


def bind(parts: Sequence[Document], params: Params, work: Work) -> Document:
    first = parts[0]
    depth = int(first.facts["container_depth"])
    container = replace(first, origin=first.origin[:depth], name=str(first.facts["container"]), findings=())
    sections = [PdfSection(part, part.page_numbers, _bookmark(part, depth, len(parts))) for part in parts]
    target = work.scratch / "bound.pdf"
    with PdfMerger(work) as merger:
        pdf, findings = merger.merge(sections)
        save_verified(pdf, target, container.name)
        findings = *merger.inherited_findings(sections), *findings
        # The files in a PDF have pages only if the PDF was unpacked, which makes it the origin of further parts.
        unpacked = {part.origin[:length] for part in parts for length in range(len(part.origin))}
        hides_files = any(has_other_content(merger.source(part)) for part in parts if part.origin not in unpacked)
    return container.derive(
        f"{container.stem}.pdf",
        work.keep(target),
        media_type=PDF,
        page_count=sum(len(part.page_numbers) for part in parts),
        pages_without_text=sum(int(part.facts["pages_without_text"]) for part in parts),
        signed=False,
        source_type=first.facts["container_type"],
        converter="bind",
        shows_name=any(_shows_name(part, container, depth) for part in parts),
        parts_shown=not hides_files and all(part.facts.get("converter") != "notice" for part in parts),
    ).with_findings(*findings)


def _bookmark(part: Document, depth: int, parts: int) -> tuple[str, ...]:
    """Returns the titles of a part's bookmark. A part that adds no step to the origin is the container's own pages."""
    own = "Document" if part.facts["container_type"] in (PDF, E_INVOICE, *FILTERS) else "Message"
    return part.origin[depth:] or ((own,) if parts > 1 else ())


def _shows_name(part: Document, container: Document, depth: int) -> bool:
    """Returns whether the container's name appears in the result: as a part's name, or attached to a notice."""
    printed = part.facts.get("shows_name") or part.facts.get("converter") == "notice"
    names_part = words_in(container.stem) in map(words_in, part.origin[depth:][:1])
    return names_part or bool(printed and part.name == container.name)
