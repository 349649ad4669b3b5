"""What an office file itself says it holds, read without LibreOffice, so that LibreOffice's result can be checked."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ....model.document import Document, Finding
from ...formats.faults import signature_removed
from ...formats.office import flat_xml
from ...formats.office.media_types import ODF
from ...formats.office.package import Package
from . import drawingml_text, odf_text
from .text import Text
from .writer import doc, docx_text
from .writer.rtf import RtfFile
from .writer.wordml import main_part

_MOST_READ = 64 << 20
_XML_STRING = re.compile(rb"<t(?: [^>]*)?>([^<]+)")
_BINARY_STRING = re.compile(rb"\0\0((?:[ -~\xa0-\xff]\0){3,})")
_LINK = re.compile(
    rb'<Relationship (?=[^>]*/(?:image|subDocument|aFChunk)")[^>]*TargetMode="External"'
    rb'|<(?:draw:(?:image|fill-image|object|object-ole|floating-frame)|text:section-source) [^>]*?xlink:href="'
    rb"(?:\w+:|/|\.\./)"
)


@dataclass(frozen=True)
class Source:
    text: str
    """What the pages must show. It is empty for a format that only LibreOffice reads."""
    findings: list[Finding]
    rtf: RtfFile | None
    """Reading an RTF file is slow, so its repair uses the same reading."""


def read_source(path: Path, package: Package | None, document: Document) -> Source:
    name = document.name
    rtf = RtfFile(path.read_bytes(), name) if document.media_type == "text/rtf" else None
    findings = list(_check_package(package, name) if package else _check_file(path, document))
    text = rtf.text if rtf else _read_text(path, package, document)
    if text.has_hidden_text:
        findings.append(Finding("text-hidden", f"'{name}' has text that is formatted as hidden, which is not printed."))
    return Source(_joined(text.shown), findings, rtf)


def _read_text(path: Path, package: Package | None, document: Document) -> Text:
    try:
        return _package_text(package, document) if package else _file_text(path, document)
    except RecursionError:  # Markup that is nested hundreds deep is left to LibreOffice.
        return Text()


def _package_text(package: Package, document: Document) -> Text:
    if main := main_part(package):
        return docx_text.read_text(package, main)
    if document.media_type.startswith(ODF):
        return Text() if document.media_type.endswith("spreadsheet") else odf_text.read_package(package)
    if parts := package.names(r"xl/sharedStrings\.(xml|bin)"):
        return Text([f"{text}\n" for text in _first_strings(package, parts[0])])
    return drawingml_text.read_slides(package)


def _first_strings(package: Package, part: str) -> list[str]:
    """A workbook is checked against its loaded cells. These strings show that it has text even if none were loaded."""
    start = package.read(part)[: 1 << 16]
    if part.endswith(".bin"):
        return [text.decode("utf-16-le") for text in _BINARY_STRING.findall(start)]
    return [html.unescape(text.decode(errors="replace")) for text in _XML_STRING.findall(start)]


def _file_text(path: Path, document: Document) -> Text:
    if document.media_type == "application/msword":
        return doc.read_text(path)
    if document.media_type == f"{ODF}.flat-xml" and (root := flat_xml.parsed(path)) is not None:
        return odf_text.read_flat(root)
    return Text()


def _check_package(package: Package, name: str) -> Iterator[Finding]:
    if any(_LINK.search(package.read(part)) for part in package.names(r".*\.rels|(content|styles)\.xml")):
        yield link_not_fetched(name)
    if package.names(r"_xmlsignatures/sig.*|META-INF/documentsignatures\.xml"):
        yield signature_removed(name)


def _check_file(path: Path, document: Document) -> Iterator[Finding]:
    if document.media_type.endswith("flat-xml"):
        with path.open("rb") as stream:
            if _LINK.search(stream.read(_MOST_READ)):
                yield link_not_fetched(document.name)


def link_not_fetched(name: str) -> Finding:
    return Finding("link-not-fetched", f"'{name}' links to images or other files that are not shown.")


def _joined(pieces: list[str]) -> str:
    """RTF writes a character beyond the first 65,536 as two surrogates, which this joins."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
