# pyright: reportUnknownMemberType=false
"""Decrypts an office file before LibreOffice sees it, so that it is repaired and checked like any other."""

import re
import struct
from contextlib import suppress
from pathlib import Path

from ....model.document import Document
from ....model.function import Work
from ..faults import damaged, password_fault
from ..media_types import media_type_of
from .compound_file import BROKEN_OLE, CompoundFile
from .media_types import DOC, FILTERS, ODF, OFFICE_ENCRYPTED, PPT, XLS
from .odf_encryption import decrypt_odf
from .package import new_path

_SIGNS_OF_ENCRYPTION = {
    XLS: ("Workbook", rb".{20}(?:\x86\0\0\0)?\x2f\0"),
    PPT: ("Current User", rb".{12}\xdf\xc4\xd1\xf3"),
}
"""A stream, and how it starts in an encrypted file: with the FilePass record of [MS-XLS] or the token of [MS-PPT]."""
_DEFAULT_PASSWORDS = ("VelvetSweatshop", "/01Hannes Ruescher/01")
"""Excel and PowerPoint encrypt a file with these when it is protected from changes, and open it without asking."""


def decrypt(document: Document, password: str, work: Work) -> tuple[Path, str]:
    """Returns a decrypted copy and its media type. A file that is plain, or that only LibreOffice can open, is kept."""
    path, media_type = work.path(document.file), document.media_type
    if password and media_type.startswith(ODF):
        return decrypt_odf(path, document, password, work), media_type
    if media_type == OFFICE_ENCRYPTED or (password and media_type == DOC) or _looks_encrypted(path, media_type):
        path = _decrypt_microsoft(path, document, password, work)
        media_type = media_type_of(path, document.name)
        if media_type not in FILTERS:
            raise damaged(document.name, "office file", "its encrypted content is not a document")
    return path, media_type


def _looks_encrypted(path: Path, media_type: str) -> bool:
    """Checks only the start of one stream. msoffcrypto would read every record of a file that is not encrypted."""
    if media_type not in _SIGNS_OF_ENCRYPTION:
        return False
    stream, sign = _SIGNS_OF_ENCRYPTION[media_type]
    with suppress(*BROKEN_OLE), CompoundFile(path) as storage:
        return bool(re.match(sign, storage.read_stream(stream), re.DOTALL))
    return False


def _decrypt_microsoft(path: Path, document: Document, password: str, work: Work) -> Path:
    import msoffcrypto
    from msoffcrypto.exceptions import DecryptionError, FileFormatError, InvalidKeyError, ParseError

    target = new_path(work.scratch)
    for each in filter(None, (password, *_DEFAULT_PASSWORDS)):
        with path.open("rb") as source, target.open("w+b") as plain:
            try:
                file = msoffcrypto.OfficeFile(source)
                if not file.is_encrypted():
                    return path
                file.load_key(password=each)
                file.decrypt(plain)
                return target
            except InvalidKeyError:
                continue
            except (DecryptionError, FileFormatError, ParseError, struct.error, LookupError, ValueError):
                return path  # The library lacks a few old schemes. LibreOffice reads those, or says that it cannot.
    raise password_fault(document.name, password)
