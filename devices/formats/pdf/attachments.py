"""Lists, embeds and copies a PDF's attached files, together with the XMP that labels one of them as an e-invoice."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import PurePosixPath

import pikepdf
from pikepdf import Array, Name, Object, Stream

from ....model.document import Finding
from ....model.failure import listed
from ..attachment import Attachment
from . import xmp
from .objects import annotations_on, at, indirect, items, name_of, name_tree, names, set_name_tree, text_of

_SAME_CONTENT = names("Alternative Data Source")
"""The relationships of an attached file that has the same content as the pages."""


def embedded_stream(file: object) -> Stream | None:
    streams = (at(file, "/EF", key) for key in ("/F", "/UF", "/Unix", "/DOS", "/Mac"))
    return next((stream for stream in streams if isinstance(stream, Stream)), None)


def file_name(file: Object) -> str:
    return next(filter(None, (text_of(file.get(key)) for key in ("/UF", "/F", "/Unix", "/DOS", "/Mac"))), "attachment")


def attached_files(pdf: pikepdf.Pdf) -> list[Object]:
    """Returns the files that are attached to the document as a whole, each once."""
    files = [file for _, file in name_tree(at(pdf.Root, "/Names", "/EmbeddedFiles"))] + items(pdf.Root.get("/AF"))
    return list({stream.objgen: file for file in files if (stream := embedded_stream(file)) is not None}.values())


def has_other_content(pdf: pikepdf.Pdf) -> bool:
    """Returns whether an attachment, or a file in an annotation, holds more than the pages show."""
    in_annotations = [note.get("/FS") for page in pdf.pages for note in annotations_on(page.obj)]
    files = (file for file in attached_files(pdf) + in_annotations if embedded_stream(file) is not None)
    return any(name_of(at(file, "/AFRelationship")) not in _SAME_CONTENT for file in files)


def attached_names(pdf: pikepdf.Pdf) -> set[str]:
    return set(map(file_name, attached_files(pdf)))


def attach(pdf: pikepdf.Pdf, files: Sequence[Object]) -> None:
    """Lists file specifications of this PDF as its attachments. A name that is taken gets a number."""
    tree = dict(name_tree(at(pdf.Root, "/Names", "/EmbeddedFiles")))
    uses = Counter[str]()
    for file in files:
        name = own = file_name(file)
        while name in tree:
            uses[own] += 1
            suffix = PurePosixPath(own).suffix
            name = f"{own.removesuffix(suffix)} ({uses[own] + 1}){suffix}"
        if name != own:
            file.F = file.UF = name
        tree[name] = file
    if files:
        set_name_tree(pdf, "/EmbeddedFiles", tree)
    if related := [file for file in files if "/AFRelationship" in file]:
        pdf.Root.AF = Array(items(pdf.Root.get("/AF")) + related)


def embed_files(data: bytes, attachments: Sequence[Attachment], date: datetime | None = None) -> bytes:
    """Returns the PDF with the files attached."""
    if not attachments:
        return data
    pdf_date = f"D:{date:%Y%m%d%H%M%S}Z" if date else ""
    with pikepdf.open(io.BytesIO(data)) as pdf:
        files = [
            pikepdf.AttachedFileSpec(
                pdf,
                each.data,
                description=each.description or each.name,
                filename=each.name,
                mime_type=each.media_type,
                creation_date=pdf_date,
                mod_date=pdf_date,
                relationship=Name(f"/{each.relationship}"),
            ).obj
            for each in attachments
        ]
        attach(pdf, files)
        for attachment, file in zip(attachments, files, strict=True):
            if attachment.factur_x_level:
                xmp.add_extensions(pdf, [xmp.factur_x_extension(file_name(file), attachment.factur_x_level)])
        pdf.save(result := io.BytesIO(), deterministic_id=True, fix_metadata_version=False)
    return result.getvalue()


def copy_attachments(merged: pikepdf.Pdf, sources: list[tuple[str, pikepdf.Pdf]]) -> Iterator[Finding]:
    """Copies the attached files of each source, which is a name and a PDF, into the merged PDF.

    A PDF can be only one e-invoice, so only the first e-invoice keeps its label and the name of its XML.
    """
    invoices: list[str] = []
    files: list[Object] = []
    for name, source in sources:
        copies = [merged.copy_foreign(indirect(source, file)) for file in attached_files(source)]
        attached = set(map(file_name, copies))
        extensions = xmp.read_extensions(source) if copies else []
        label = next((each for each in extensions if each.invoice_file in attached), None)
        if label and not invoices:
            xmp.add_extensions(merged, [label])
            files[:0] = copies
        else:
            files += copies
        invoices += [f"'{name}'"] if label else []
    attach(merged, files)
    if len(invoices) > 1:
        yield Finding(
            "several-e-invoices",
            f"The result holds {len(invoices):,} e-invoices ({listed(invoices)}). Each one's XML is attached, but a "
            "PDF can identify only one, so accounting software will read only the first.",
        )
