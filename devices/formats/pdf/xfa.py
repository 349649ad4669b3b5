"""Preserves XFA forms, which few viewers can show and PDF/A forbids. Their XML holds the form and its data."""

from collections.abc import Iterator

import pikepdf
from pikepdf import Name

from ....model.document import Finding
from .attachments import attach
from .objects import at, data_of, name_tree, one_or_more, set_name_tree

_STORE = "/XFAResources"
"""The name tree in which ISO 19005-2, annex D, keeps the XML of a form that was made static."""


def xml_of(pdf: pikepdf.Pdf) -> bytes:
    """Returns the form's XML, which is one stream or an array of names and streams."""
    return b"".join(map(data_of, one_or_more(at(pdf.Root, "/AcroForm", "/XFA"))))


def set_aside(source: pikepdf.Pdf, result: pikepdf.Pdf, name: str) -> Iterator[Finding]:
    """Stores the XML of the form in `source` in a result that cannot have a working XFA form."""
    forms = [data_of(stream) for stream in _stored_forms(source)] if source is not result else []
    if form := xml_of(source):
        forms.append(form)
        message = f"The XFA form in '{name}' no longer works. Its XML and data are kept in the file."
        yield Finding("xfa-removed", message)
    if forms:
        stored = [*_stored_forms(result), *map(result.make_stream, forms)]
        set_name_tree(result, _STORE, {f"form-{number}": stream for number, stream in enumerate(stored, 1)})


def attach_all(pdf: pikepdf.Pdf) -> None:
    """Turns the forms that were set aside into attached files, which any viewer can save."""
    if stored := _stored_forms(pdf):
        details = {"filename": "xfa-form.xml", "mime_type": "text/xml", "description": "The XFA form and its data"}
        files = (pikepdf.AttachedFileSpec(pdf, data_of(form), relationship=Name.Source, **details) for form in stored)
        attach(pdf, [file.obj for file in files])
        del pdf.Root.Names[_STORE]


def _stored_forms(pdf: pikepdf.Pdf) -> list[pikepdf.Object]:
    return [stream for _, stream in name_tree(at(pdf.Root, "/Names", _STORE))]
