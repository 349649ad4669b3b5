# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false
"""Decrypts an office file before LibreOffice sees it, so that it is repaired and checked like any other."""

import struct
from pathlib import Path

from ....model.document import Document
from ....model.function import Work
from ..inspect.faults import damaged, locked
from ..inspect.media import media_type_of
from . import FILTERS, ODF, OFFICE_ENCRYPTED, odf

_BINARY_TYPES = ("application/msword", "application/vnd.ms-excel", "application/vnd.ms-powerpoint")
_DEFAULT_PASSWORD = "VelvetSweatshop"
"""Excel encrypts a workbook with this password when its structure is protected, and opens it without asking."""


def decrypted(document: Document, password: str, work: Work) -> tuple[Path, str]:
    """Gives a plain copy and its media type. A file that is plain, or that only LibreOffice can decrypt, is kept."""
    path, media_type = work.path(document.file), document.media_type
    if password and media_type.startswith(ODF):
        return odf.decrypted(path, document.name, password, work), media_type
    if media_type == OFFICE_ENCRYPTED or (password and media_type in _BINARY_TYPES):
        path = _decrypt_microsoft(path, document, password, work)
        media_type = media_type_of(path, document.name)
        if media_type not in FILTERS:
            raise damaged(document.name, "office file", "its encrypted content is not a document")
    return path, media_type


def _decrypt_microsoft(path: Path, document: Document, password: str, work: Work) -> Path:
    import msoffcrypto
    from msoffcrypto.exceptions import DecryptionError, FileFormatError, InvalidKeyError, ParseError

    target = work.scratch / "decrypted"
    for each in filter(None, (password, _DEFAULT_PASSWORD)):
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
    raise locked(document.name, password)
