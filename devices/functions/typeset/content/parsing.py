"""Parses content as XML, JSON or CSV. Its first character tells which it is, unless its name ends in .csv or .tsv."""

import json
import re
from dataclasses import dataclass
from typing import Any

import msgspec
from lxml import etree

from .....model import xml
from .....model.document import Finding
from .....model.failure import Fault
from ....formats.encodings import Decoder, without_filler
from ....formats.templates.manifest import Structure, Syntax
from ....formats.xml_elements import local_name
from . import csv_table

_OTHER_FILE_TYPE = re.compile(rb"^(%PDF-|%!PS|\{\\rtf)|[\x01-\x08\x0e-\x19]")
"""The signatures of PDF, PostScript and RTF, and the control characters that text does not have."""
_BOM_AND_SPACES = b"\xef\xbb\xbf\xff\xfe\x84\x31\x95\x33\x00 \t\r\n"
"""The bytes of byte order marks and of white space, in UTF-8, UTF-16 and GB18030."""
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class Content:
    name: str
    source: bytes
    syntax: Syntax
    value: Any
    """The root element, the JSON value, or the rows of a table."""
    findings: tuple[Finding, ...] = ()

    def matches(self, structure: Structure) -> bool:
        if self.syntax != structure.syntax:
            return False
        return self.syntax != "xml" or structure.root in (self.value.tag, local_name(self.value))

    def __str__(self) -> str:
        if self.syntax != "xml":
            return self.syntax.upper()
        tag = etree.QName(self.value)
        return f"XML with the root element <{tag.localname}>" + (f" in {tag.namespace}" if tag.namespace else "")


def parse_content(name: str, source: bytes, encoding: str = "") -> Content:
    if not source.strip(_BOM_AND_SPACES):
        raise Fault("empty-file", f"'{name}' is empty.", "Send XML, JSON or CSV.")
    beginning = source[:4096]
    if not beginning.startswith(_UTF_16) and _OTHER_FILE_TYPE.search(beginning):
        remedy = "Save a spreadsheet as CSV. For finished documents and images, use the flow 'convert'."
        raise Fault("unsupported-type", f"'{name}' is not XML, JSON or CSV, so it cannot be typeset.", remedy)
    first = b"" if name.lower().endswith((".csv", ".tsv")) else beginning.lstrip(_BOM_AND_SPACES)[:1]
    if first == b"<":
        return Content(name, source, "xml", xml.parse(source, f"'{name}'"))
    if first in (b"{", b"["):
        return Content(name, source, "json", parse_json(source, f"'{name}'"))
    return _parse_csv(name, without_filler(source), encoding)


def _parse_csv(name: str, source: bytes, encoding: str) -> Content:
    decoder = Decoder(name, encoding)
    chosen = decoder.encoding_of(source)
    try:
        text = source.decode(chosen)  # This is strict, because a letter with a garbled name is worse than no letter.
    except UnicodeError:
        raise Fault("unknown-encoding", f"'{name}' is not valid {chosen} text.", "Save it as CSV UTF-8.") from None
    return Content(name, source, "csv", csv_table.read_rows(name, text), tuple(decoder.findings))


def parse_json(source: bytes | str, what: str) -> Any:
    """Parses JSON, and keeps numbers as the text that was written, so that 19.90 is not printed as 19.9."""
    try:
        value = json.loads(source, parse_float=str, parse_int=str, parse_constant=str)
        msgspec.json.encode(value)  # This fails on half a surrogate pair, which Python reads but nothing can write.
    except (ValueError, RecursionError) as error:
        raise Fault("malformed-json", f"{what} is not JSON: {error}.", "Correct the JSON.") from None
    return value
