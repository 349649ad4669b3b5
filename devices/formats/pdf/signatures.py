"""Removes digital signatures. Rewriting a signed PDF invalidates them, so the copy must not look signed."""

from collections.abc import Iterator

import pikepdf
from pikepdf import Name

from ....model.document import Finding
from ..faults import signature_removed


def unsign(pdf: pikepdf.Pdf, name: str) -> Iterator[Finding]:
    """Removes the signatures, and yields a finding if there were any."""
    if remove_signatures(pdf):
        yield signature_removed(name)


def remove_signatures(pdf: pikepdf.Pdf) -> bool:
    """Removes the signatures and returns whether there were any. Their appearances stay visible, as on a printout."""
    if Name.AcroForm not in pdf.Root:
        return False
    fields = [field for field in pdf.acroform.fields if field.field_type == "/Sig" and field.value is not None]
    if not fields:
        return False
    widgets = [widget.obj for field in fields for widget in pdf.acroform.get_annotations_for_field(field)]
    pdf.acroform.disable_digital_signatures()
    for widget in widgets:
        widget.Subtype = Name.Stamp  # Viewers hide a widget that has lost its field.
    for key in (Name.Perms, Name.DSS):
        if key in pdf.Root:
            del pdf.Root[key]
    pdf.docinfo[Name("/DerivedFrom")] = "A digitally signed original. This copy is not signed."
    return True
