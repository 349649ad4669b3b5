"""Repairs what any object may have, whatever its use: filters, names, strings and numbers (6.1.7 to 6.1.13)."""

import hashlib
import re
import zlib
from decimal import Decimal

from pikepdf import Array, Name, Object, Stream, String

from ....formats.pdf.objects import containers, data_of, name_of, names, one_or_more
from .editor import Editor

FILTERS = names(
    "ASCIIHexDecode ASCII85Decode FlateDecode RunLengthDecode CCITTFaxDecode JBIG2Decode DCTDecode JPXDecode"
)
_ABBREVIATIONS = {"/DCT": Name.DCTDecode, "/CCF": Name.CCITTFaxDecode}
_MAX_INTEGER, _MAX_STRING_LENGTH, _MAX_NAME_LENGTH = 2**31 - 1, 32_767, 127
_MIN_REAL, _MAX_REAL = Decimal("1.175e-38"), Decimal("3.403e38")
_TEXTS = names("Contents Alt ActualText Title Subject Keywords")
_SUSPECT_NUMBER = re.compile(rb"\d{10}")
_SUSPECT_NAME = re.compile(rb"/[^\s/<>\[\]()]{128}")
_ODD_HEX_STRING = re.compile(rb"<(?<!<<)(?:\s*+[0-9A-Fa-f]\s*+[0-9A-Fa-f])*+\s*+[0-9A-Fa-f]\s*+>")
_LITERAL_STRING = re.compile(rb"\((?:\\.|[^\\()])*+\)", re.DOTALL)


def has_odd_hex_string(text: bytes) -> bool:
    # A hexadecimal string must have an even number of digits (6.1.6). qpdf adds the missing one as it writes.
    return bool(_ODD_HEX_STRING.search(text) and _ODD_HEX_STRING.search(_LITERAL_STRING.sub(b"", text)))


def _may_exceed_limits(text: bytes) -> bool:
    """Searches an object's source text, so that most objects need no walk through their values."""
    return len(text) > _MAX_STRING_LENGTH or bool(_SUSPECT_NUMBER.search(text) or _SUSPECT_NAME.search(text))


def repair_object(editor: Editor, found: Object, text: bytes) -> None:
    if isinstance(found, Stream):
        editor.drop(found, ["/F", "/FFilter", "/FDecodeParms"])
        repair_filters(editor, found)
    if not _may_exceed_limits(text):
        return
    for container in containers(found):
        for key, value in list(enumerate(container) if isinstance(container, Array) else container.items()):
            if (allowed := within_limits(value)) is not None:
                editor.set(container, key, allowed)
                if key in _TEXTS and isinstance(value, String) and "/ByteRange" not in container:
                    message = f"A note or description in '{editor.name}' was cut at 32,767 bytes"
                    editor.report("text-missing", f"{message}, the most that PDF/A allows.")
            if isinstance(key, str) and (shorter := _short_name(key)):
                editor.set(container, shorter, container[key])
                del container[key]


def within_limits(value: object) -> object | None:
    """Returns the nearest value that is allowed, or None if this one is allowed."""
    if isinstance(value, int) and not -_MAX_INTEGER - 1 <= value <= _MAX_INTEGER:
        return Object.parse(b"%d.0" % value)
    if isinstance(value, Decimal) and value and not _MIN_REAL <= abs(value) <= _MAX_REAL:
        return 0 if abs(value) < 1 else Object.parse(f"{_MAX_REAL.copy_sign(value):.1f}".encode())
    if isinstance(value, String) and len(bytes(value)) > _MAX_STRING_LENGTH:
        return String(bytes(value)[: _MAX_STRING_LENGTH - 1])
    if isinstance(value, Name) and (shorter := _short_name(name_of(value))):
        return Name(shorter)
    return None


def _short_name(name: str) -> str | None:
    """Shortens a name that is too long, always in the same way, so that references to it stay valid."""
    raw = name.encode(errors="surrogateescape")
    if len(raw) - 1 <= _MAX_NAME_LENGTH:
        return None
    return f"{raw[:100].decode(errors='ignore')}-{hashlib.sha256(raw).hexdigest()[:16]}"


def repair_utf8(editor: Editor, holder: Object, key: str | int) -> None:
    # The names of fonts, colourants and structure types must be UTF-8 (6.1.8).
    value = holder[key] if isinstance(key, int) else holder.get(key)
    if isinstance(value, Name) and (valid := utf8_name(name_of(value))) != name_of(value):
        editor.set(holder, key, Name(valid))


def utf8_name(name: str) -> str:
    """Writes the bytes that are not UTF-8 in hexadecimal, since their encoding is unknown."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"_{ord(byte[0]) & 0xFF:02X}", name)[: _MAX_NAME_LENGTH + 1]


def repair_filters(editor: Editor, stream: Object) -> None:
    """Replaces a forbidden filter, such as LZW, by Flate. An image's own compression after it stays as it is."""
    filters = one_or_more(stream.get("/Filter"))
    if all(name_of(each) in FILTERS for each in filters):
        return
    filters = [_ABBREVIATIONS.get(name_of(each), each) for each in filters]
    parameters = (one_or_more(stream.get("/DecodeParms")) + [None] * len(filters))[: len(filters)]
    count = max((position for position, each in enumerate(filters, 1) if name_of(each) not in FILTERS), default=0)
    outer = editor.pdf.make_stream(stream.read_raw_bytes(), Filter=filters[:count], DecodeParms=parameters[:count])
    stream.write(
        zlib.compress(data_of(outer)),
        filter=Array([Name.FlateDecode, *filters[count:]]),
        decode_parms=Array([None, *parameters[count:]]),
        type_check=False,
    )
    editor.changed = True
