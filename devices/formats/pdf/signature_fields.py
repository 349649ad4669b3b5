"""A changed copy of a signed PDF must not look signed."""

import pikepdf
from pikepdf import Name


def remove_signatures(pdf: pikepdf.Pdf) -> bool:
    """Drop the signatures and mark the copy. Their seals stay to be seen, as on a print. False if there were none."""
    fields = [field for field in pdf.acroform.fields if field.field_type == "/Sig" and field.value is not None]
    if not fields:
        return False
    seals = [seal.obj for field in fields for seal in pdf.acroform.get_annotations_for_field(field)]
    pdf.acroform.disable_digital_signatures()
    for seal in seals:
        seal.Subtype = Name.Stamp  # Viewers hide a widget that has lost its field.
    for key in (Name.Perms, Name.DSS):
        if key in pdf.Root:
            del pdf.Root[key]
    pdf.docinfo[Name("/DerivedFrom")] = "A digitally signed original. This copy is not signed."
    return True
