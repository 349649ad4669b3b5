"""Stores once what merged files have in common, such as the logo and the fonts of ten thousand letters."""

import hashlib

import pikepdf
from pikepdf import Array, Dictionary, Name, NamePath, Object, Stream

from ..objects import REFERENCE, source_text

_UNIQUE = (Name.Page, Name.OCG)  # Two of these may have the same content and mean different things.
_MAX_DEPTH = 12


def remove_duplicates(pdf: pikepdf.Pdf) -> None:
    digests: dict[tuple[int, int], bytes] = {}

    def digest(number: tuple[int, int], depth: int) -> bytes:
        """Hashes an object and all that it refers to. One in a cycle is identified by its number instead."""
        if number not in digests:
            digests[number] = b"%d %d" % number
            found = pdf.get_object(number)
            unique = isinstance(found, Dictionary) and found.get(Name.Type) in _UNIQUE
            if isinstance(found, Array | Dictionary | Stream) and depth < _MAX_DEPTH and not unique:
                text = REFERENCE.sub(lambda each: digest((int(each[1]), int(each[2])), depth + 1), source_text(found))
                data = found.read_raw_bytes() if isinstance(found, Stream) else b""
                digests[number] = hashlib.sha256(text + data).digest()
            elif isinstance(found, int):  # Such as a stream's length.
                digests[number] = b"=%d" % found
        return digests[number]

    first: dict[bytes, Object] = {}
    for page in pdf.pages:
        for kind in ("/Font", "/XObject", "/ColorSpace"):
            if isinstance(resources := page.obj.get(NamePath.Resources(kind)), Dictionary):
                for key, found in resources.items():
                    if isinstance(found, Array | Dictionary | Stream) and found.is_indirect:
                        resources[key] = first.setdefault(digest(found.objgen, 0), found)
