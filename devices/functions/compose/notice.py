"""The operation `notice` makes a page in place of a part that could not be converted, and attaches the part."""

from ....model.document import Document, Finding
from ....model.function import Params, Work
from ...formats.attachment import Attachment
from ...formats.pdf.attachments import embed_files
from ...formats.pdf.facts import store_converted
from ...formats.pdf.opening import open_pdf
from .text_layout import breakable, write_sections


def notice(document: Document, params: Params, work: Work) -> Document:
    path = " › ".join(document.origin[1:]) or document.name
    reason = str(document.facts["error_message"])
    lines = [path, reason]
    attachments: list[Attachment] = []
    if document.file.size:
        lines.append(f"'{document.name}' is attached to this PDF.")
        content = work.path(document.file).read_bytes()
        attachments.append(Attachment(document.name, content, document.media_type, path, "Unspecified"))
    target = work.scratch / "notice.pdf"
    write_sections([{"kind": "notice", "lines": [breakable(line, 50) for line in lines]}], path, target)
    target.write_bytes(embed_files(target.read_bytes(), attachments))
    finding = Finding("part-not-converted", f"{path}: {reason}", page=1)
    with open_pdf(target, document.name, work.limits) as pdf:
        return store_converted(document, pdf, "notice", [finding], work)
