"""Checks a file's bytes and signatures (6.1.2 to 6.1.12, 6.4.3).

qpdf follows these rules when it writes, so the checks only decide whether a file can be kept as it is.
"""

import re

import pikepdf
from pikepdf import Object, Stream

from ....formats.pdf.objects import at, entries, items, linked, names, numbers
from .limits import has_odd_hex_string

_EOL = rb"(?:\r\n|\r|\n)"
_HEADER = re.compile(rb"%PDF-1\.[0-7]" + _EOL + rb"%[\x80-\xff]{4}")
_END = re.compile(rb"%%EOF" + _EOL + rb"?\Z")
_SPACED_XREF = re.compile(rb"[\r\n]xref(?!" + _EOL + rb"\d+ \d)")
_OBJECT_START = re.compile(rb"(?<=[\r\n])\d+\s\d+\sobj[\r\n]")
_DICTIONARY_END = re.compile(rb">>\s*stream(\r?\n)?|([\r\n])?endobj([\r\n])?")
_STREAM_END = re.compile(_EOL + rb"endstream\s*[\r\n]endobj[\r\n]")
_PERMISSIONS = names("UR3 DocMDP")
_DIGESTS = names("DigestLocation DigestMethod DigestValue")


def is_well_formed(pdf: pikepdf.Pdf, data: bytes) -> bool:
    if not _HEADER.match(data) or not _END.search(data[-7:]) or _SPACED_XREF.search(data):
        return False
    if pdf.is_encrypted or not any(map(bytes, items(pdf.trailer.get("/ID")))):
        return False
    offsets = {number: entry.offset or 0 for number, entry in pdf.get_xref_table().items() if entry.type == 1}
    is_delimited = all(_is_well_delimited(pdf.get_object(number), data, offset) for number, offset in offsets.items())
    return is_delimited and not pdf.get_warnings()  # qpdf warns of each object that it had to repair.


def _is_well_delimited(found: Object, data: bytes, offset: int) -> bool:
    """Checks that the keywords around an object are on their own lines, and that a stream has its stated length."""
    if not _OBJECT_START.match(data, offset) or not (end := _DICTIONARY_END.search(data, offset)):
        return False
    if has_odd_hex_string(data[offset : end.start()]):
        return False
    if not isinstance(found, Stream):
        return bool(end[2] and end[3])
    length = found.get("/Length")
    return bool(end[1] and isinstance(length, int) and _STREAM_END.match(data, end.end() + length))


def signatures_conform(pdf: pikepdf.Pdf, data: bytes) -> bool:
    """Checks that each signature covers the whole file as it was when it was signed."""
    permissions = dict(entries(pdf.Root.get("/Perms")))
    fields = linked(items(at(pdf.Root, "/AcroForm", "/Fields")), "/Kids")
    for signature in (*permissions.values(), *(field.get("/V") for field in fields)):
        if at(signature, "/ByteRange") is None:
            continue
        bounds = list(map(int, numbers(at(signature, "/ByteRange"))))
        if len(bounds) != 4 or bounds[0] or not re.fullmatch(rb"<\w*>", data[bounds[1] : bounds[2]]):
            return False
        if (end := bounds[2] + bounds[3]) > len(data) or not _END.search(data[end - 7 : end]):
            return False
        references = linked(items(at(signature, "/Reference")))
        if "/DocMDP" in permissions and any(_DIGESTS & reference.keys() for reference in references):
            return False
    return permissions.keys() <= _PERMISSIONS
