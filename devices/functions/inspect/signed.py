# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false, reportUnknownVariableType=false
# pyright: reportUnknownArgumentType=false
"""The file inside a CMS (PKCS #7) signature, as in a .p7m file or an S/MIME mail. The signature is not verified."""

import base64
import re
from typing import Any

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.faults import damaged, signature_removed
from . import InspectParams
from .part import ContainerPart


def parts(container: Document, params: InspectParams, work: Work) -> list[ContainerPart | Finding]:
    content = signed_content(work.path(container.file).read_bytes(), container.name)
    name = re.sub(r"(?i)(?<=.)\.p7[ms]$", "", container.name)
    return [ContainerPart(name, content), signature_removed(container.name)]


def signed_content(data: bytes, name: str) -> bytes:
    """`data` is DER or BER, as it is or in base64, with or without the lines of PEM around it."""
    from asn1crypto.cms import ContentInfo

    try:
        if not data.startswith(b"\x30"):
            data = base64.b64decode(re.sub(rb"-----[A-Z0-9 ]+-----", b"", data) + b"==")
        envelope: Any = ContentInfo.load(data)
        if envelope["content_type"].native != "signed_data":
            raise encrypted(name, "S/MIME")
        content = _octets(envelope["content"]["encap_content_info"]["content"])
    except (ValueError, TypeError, RecursionError):
        raise damaged(name, "signed file", "it is cut short, or its structure is broken") from None
    if not content:
        message = f"'{name}' holds only a signature or certificates, and no document."
        raise Fault("unsupported-type", message, "Send the document that was signed.")
    return content


def encrypted(name: str, standard: str) -> Fault:
    message = f"'{name}' is encrypted with {standard}, and only the private key of a recipient can open it."
    return Fault("unsupported-type", message, "Decrypt it in the recipient's mail program, and send that copy.")


def _octets(string: Any) -> bytes:
    """BER divides a long string into thousands of chunks, which the library's own method joins in quadratic time."""
    from asn1crypto.core import OctetString, SequenceOf

    if not string.method:
        return string.contents or b""
    return b"".join(map(_octets, SequenceOf(contents=string.contents, spec=OctetString)))
