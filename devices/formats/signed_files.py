# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false
"""Extracts the file from a CMS (PKCS #7) signature, as in a .p7m file or an S/MIME mail, without verifying it."""

import base64
import re
from typing import Any

from ...model.failure import Fault
from .faults import damaged, encrypted_for_recipient


def signed_content(data: bytes, name: str) -> bytes:
    """Returns the signed file. `data` is DER or BER, either binary or in base64, with or without PEM's lines."""
    from asn1crypto.cms import ContentInfo

    try:
        if not data.startswith(b"\x30"):
            data = base64.b64decode(re.sub(rb"-----[A-Z0-9 ]+-----", b"", data) + b"==")
        envelope: Any = ContentInfo.load(data)
        if envelope["content_type"].native != "signed_data":
            raise encrypted_for_recipient(name, "S/MIME")
        content = _octets(envelope["content"]["encap_content_info"]["content"])
    except (ValueError, TypeError, RecursionError):
        raise damaged(name, "signed file", "it is cut short, or its structure is broken") from None
    if not content:
        message = f"'{name}' holds only a signature or certificates, and no document."
        raise Fault("unsupported-type", message, "Send the document that was signed.")
    return content


def _octets(string: Any) -> bytes:
    """Joins the chunks of a long BER string. The library's own method takes quadratic time for that."""
    from asn1crypto.core import OctetString, SequenceOf

    if not string.method:
        return string.contents or b""
    return b"".join(map(_octets, SequenceOf(contents=string.contents, spec=OctetString)))
