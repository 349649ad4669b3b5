"""Finds the empty box that Typst draws, without a warning, for a character that no font has."""

import re
import unicodedata
import zlib

from ....model.failure import Fault, listed

_CONTENTS = re.compile(rb"/Contents (\d+) 0 R")
_STREAM = re.compile(rb" 0 obj\n<</Length (\d+)([^\n]*)>>\nstream\n")
_BYTE = rb"\\[0-7]{3}|\\[^0-7]"
# These two match glyph 0 in a literal or a hexadecimal string of two-byte glyph numbers.
_LITERAL_BOX = re.compile(rb"\((?:(?:%b|[^\\)])(?:%b|[^\\]))*?\\000\\000" % (_BYTE, _BYTE))
_HEX_BOX = re.compile(rb"<(?:[0-9A-F]{4})*?0000")
_MISSING_TEXT = re.compile(r'the text `"(.+?)"` could not be displayed')
_ESCAPE = re.compile(r"\\u\{([0-9a-f]+)\}")


def has_empty_box(pdf: bytes) -> bool:
    """Searches the drawing commands as bytes, because a PDF library would take longer than the typesetting did."""
    pages = set(_CONTENTS.findall(pdf))
    for stream in _STREAM.finditer(pdf):
        number = pdf[pdf.rfind(b"\n", 0, stream.start()) + 1 : stream.start()]
        if number not in pages and not (b"/Subtype/Form" in stream[2] and b"/FlateDecode" in stream[2]):
            continue
        commands = zlib.decompress(pdf[stream.end() : stream.end() + int(stream[1])])
        if (b"\\000\\000" in commands and _LITERAL_BOX.search(commands)) or _HEX_BOX.search(commands):
            return True
    return False


def missing_glyph_fault(diagnostic: str) -> Fault | None:
    texts = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), "".join(_MISSING_TEXT.findall(diagnostic)))
    if not texts:
        return None
    named = [f"'{each}' (U+{ord(each):04X} {unicodedata.name(each, 'unnamed')})" for each in dict.fromkeys(texts)]
    remedy = "Remove it from the content, put a font that has it into the template, or install one on the device."
    return Fault("missing-glyph", f"No font has {listed(named)}.", remedy)
