"""A changed copy of a signed PDF must not look signed."""

import pikepdf
from pikepdf import Dictionary, Name


def remove_signatures(pdf: pikepdf.Pdf) -> bool:
    """Empty the signature fields, take their seals off the pages, and mark the copy. False if there were none."""
    fields = [field for field in pdf.acroform.fields if field.field_type == "/Sig" and field.value is not None]
    if not fields:
        return False
    pdf.acroform.disable_digital_signatures()
    for key in (Name.Perms, Name.DSS):
        if key in pdf.Root:
            del pdf.Root[key]
    pdf.docinfo[Name("/DerivedFrom")] = "A digitally signed original. This copy is not signed."
    return True
