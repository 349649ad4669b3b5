"""A file that is to be attached to a PDF. `pdf/attachments.py` does that, and is slow to import."""

from typing import Literal, NamedTuple


class Attachment(NamedTuple):
    name: str
    data: bytes
    media_type: str = ""
    description: str = ""
    relationship: Literal["Supplement", "Alternative", "Data", "Source", "Unspecified"] = "Supplement"
    factur_x_level: str = ""
    """If this is set, the PDF is labelled as a Factur-X invoice of this profile, with this file as its XML."""
