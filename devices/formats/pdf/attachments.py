# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Carries attached files into a merged PDF, with the XMP that makes one of them an e-invoice."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

import pikepdf
from pikepdf import Array, Object, Stream

from ....model.document import Finding
from . import xmp
from .objects import annotations_on, at, indirect, items, name_of, name_tree, names, set_name_tree, text_of

_SAME_CONTENT = names("Alternative Data Source")


def embedded_stream(file: object) -> Stream | None:
    streams = (at(file, "/EF", key) for key in ("/F", "/UF", "/Unix", "/DOS", "/Mac"))
    return next((stream for stream in streams if isinstance(stream, Stream)), None)


def file_name(file: Object) -> str:
    return next(filter(None, (text_of(file.get(key)) for key in ("/UF", "/F", "/Unix", "/DOS", "/Mac"))), "attachment")


def attached_files(pdf: pikepdf.Pdf) -> list[Object]:
    """The files that are attached to the document as a whole, each once."""
    listed = [file for _, file in name_tree(at(pdf.Root, "/Names", "/EmbeddedFiles"))] + items(pdf.Root.get("/AF"))
    return list({stream.objgen: file for file in listed if (stream := embedded_stream(file)) is not None}.values())


def has_other_content(pdf: pikepdf.Pdf) -> bool:
    """Whether an attached or pinned file says more than the pages do, which an e-invoice's XML does not."""
    pinned = [note.get("/FS") for page in pdf.pages for note in annotations_on(page.obj)]
    files = (file for file in attached_files(pdf) + pinned if embedded_stream(file) is not None)
    return any(name_of(at(file, "/AFRelationship")) not in _SAME_CONTENT for file in files)


def attached_names(pdf: pikepdf.Pdf) -> set[str]:
    return set(map(file_name, attached_files(pdf)))


def attach(pdf: pikepdf.Pdf, files: list[Object]) -> None:
    """Adds files of this PDF to its list of attachments. A name that is taken gets a number."""
    listed = dict(name_tree(at(pdf.Root, "/Names", "/EmbeddedFiles")))
    uses = Counter[str]()
    for file in files:
        name = own = file_name(file)
        while name in listed:
            uses[own] += 1
            suffix = PurePosixPath(own).suffix
            name = f"{own.removesuffix(suffix)} ({uses[own] + 1}){suffix}"
        if name != own:
            file.F = file.UF = name
        listed[name] = file
    if files:
        set_name_tree(pdf, "/EmbeddedFiles", listed)
    if related := [file for file in files if "/AFRelationship" in file]:
        pdf.Root.AF = Array(items(pdf.Root.get("/AF")) + related)


def copy_attachments(merged: pikepdf.Pdf, sources: list[tuple[str, pikepdf.Pdf]]) -> Iterator[Finding]:
    """Takes names and PDFs. A PDF can be only one e-invoice, so the first keeps its label and its XML's name."""
    invoices: list[str] = []
    files: list[Object] = []
    for name, source in sources:
        copies = [merged.copy_foreign(indirect(source, file)) for file in attached_files(source)]
        attached = set(map(file_name, copies))
        label = (
            next((each for each in xmp.read_extensions(source) if each.invoice_file in attached), None)
            if copies
            else None
        )
        if label and not invoices:
            xmp.add_extensions(merged, [label])
            files[:0] = copies
        else:
            files += copies
        invoices += [name] if label else []
    attach(merged, files)
    if len(invoices) > 1:
        listed = ", ".join(f"'{name}'" for name in invoices[:10])
        yield Finding(
            "several-e-invoices",
            f"The result holds {len(invoices):,} e-invoices ({listed}). Each one's XML is attached, but a PDF can "
            "identify only one, so accounting software will read only the first.",
        )
