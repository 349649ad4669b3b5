"""Picks the reader for a file's format, and reports what the file has that the pages will not show."""

import html
import re

from ....formats.faults import signature_removed
from ....formats.office.flat_xml import parse_flat_xml
from ....formats.office.markup import ODF_CONTENT_AND_STYLES
from ....formats.office.media_types import DOC, ODF
from ....formats.office.package import Package
from ..office_file import OfficeFile
from ..writer import doc
from ..writer.wordml import main_part
from . import docx, drawingml, odf
from .text import StoredText

_XML_STRING = re.compile(rb"<t(?: [^>]*)?>([^<]+)")
_BINARY_STRING = re.compile(rb"\0\0((?:[ -~\xa0-\xff]\0){3,})")
_LINK = re.compile(
    rb'<Relationship (?=[^>]*/(?:image|subDocument|aFChunk)")[^>]*TargetMode="External"'
    rb'|<(?:draw:(?:image|fill-image|object|object-ole|floating-frame)|text:section-source) [^>]*?xlink:href="'
    rb"(?:\w+:|/|\.\./)"
)


def read_stored_text(file: OfficeFile) -> str:
    """Returns the text that the pages must show. It is empty for a format that only LibreOffice reads."""
    is_xml = file.package or file.media_type.endswith("flat-xml")
    if is_xml and file.search(rf".*\.rels|{ODF_CONTENT_AND_STYLES}", _LINK):
        report_link_not_fetched(file)
    if file.package.names(r"_xmlsignatures/sig.*|META-INF/documentsignatures\.xml"):
        file.findings.append(signature_removed(file.name))
    try:
        text = _read_text(file)
    except RecursionError:  # Markup that is nested hundreds deep is left to LibreOffice.
        return ""
    if text.has_hidden_text:
        file.report("text-hidden", f"'{file.name}' has text that is formatted as hidden, which is not printed.")
    # RTF writes a character beyond the first 65,536 as two surrogates, which this joins.
    return "".join(text.shown).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def report_link_not_fetched(file: OfficeFile) -> None:
    file.report("link-not-fetched", f"'{file.name}' links to images or other files that are not shown.")


def _read_text(file: OfficeFile) -> StoredText:
    if file.rtf:
        return file.rtf.text
    if file.media_type == DOC:
        return doc.read_text(file.path)
    if file.media_type == f"{ODF}.flat-xml" and (root := parse_flat_xml(file.path)) is not None:
        return odf.read_flat(root)
    if main := main_part(package := file.package):
        return docx.read_text(package, main)
    if file.media_type.startswith(ODF):
        return StoredText() if file.media_type.endswith("spreadsheet") else odf.read_package(package)
    if parts := package.names(r"xl/sharedStrings\.(xml|bin)"):
        return StoredText([f"{text}\n" for text in _first_strings(package, parts[0])])
    return drawingml.read_slides(package)


def _first_strings(package: Package, part: str) -> list[str]:
    """Returns a workbook's first strings, which prove that it has text even if LibreOffice loads no cells."""
    start = package.read(part)[: 1 << 16]
    if part.endswith(".bin"):
        return [text.decode("utf-16-le") for text in _BINARY_STRING.findall(start)]
    return [html.unescape(text.decode(errors="replace")) for text in _XML_STRING.findall(start)]
