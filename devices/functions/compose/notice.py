# pyright: reportUnknownMemberType=false
"""The operation `notice`: a page in place of a part that could not be converted, with the part attached."""

import pikepdf

from ....model.document import Document, Finding
from ....model.function import Params, Work
from ...formats.pdf.facts import store_converted
from ...formats.pdf.opening import open_pdf
from .text_layout import breakable, typeset


def notice(document: Document, params: Params, work: Work) -> Document:
    path = " › ".join(document.origin[1:]) or document.name
    reason = str(document.facts["error_message"])
    lines = [path, reason]
    if document.file.size:
        lines.append(f"'{document.name}' is attached to this PDF.")
    page, target = work.scratch / "page.pdf", work.scratch / "notice.pdf"
    typeset([{"kind": "notice", "lines": [breakable(line, 50) for line in lines]}], path, page)
    with pikepdf.open(page) as pdf:
        if document.file.size:
            content = work.path(document.file).read_bytes()
            pdf.attachments[document.name] = pikepdf.AttachedFileSpec(
                pdf, content, filename=document.name, description=path, mime_type=document.media_type
            )
        pdf.save(target, deterministic_id=True)
    finding = Finding("part-not-converted", f"{path}: {reason}", page=1)
    with open_pdf(target, document.name, work.limits) as made:
        return store_converted(document, made, "notice", [finding], work)
