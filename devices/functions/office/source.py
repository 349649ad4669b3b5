# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""What an office file itself says it holds, read without LibreOffice, so that LibreOffice's result can be checked.

Patterns pick out the text and the fonts' names. They need not be exact, only independent and quick.
"""

import html
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import olefile

from ....model.document import Document, Finding
from ....model.limits import Limits
from ..inspect.faults import damaged

_MOST_READ = 64 << 20

_TEXT = {
    r"word/document\d*\.xml": rb"<w:t(?: [^>]*)?>([^<]+)",
    r"ppt/slides/slide\d+\.xml": rb"<a:t>([^<]+)",
    r"xl/sharedStrings\.xml": rb"<t(?: [^>]*)?>([^<]+)",
    r"content\.xml": rb"<text:(?:p|h|span|a)(?: [^>]*)?(?<!/)>([^<]+)",
}
_NOT_PRINTED = re.compile(
    rb"<(mc:Fallback|rPh|office:annotation|presentation:notes|text:tracked-changes)\b[^>]*(?<!/)>.*?</\1>"
    rb'|<p:sld [^>]*show="0".*',
    re.DOTALL,
)
_FONTS = {
    r"word/fontTable\.xml": rb'<w:font w:name="([^"]+)',
    r"xl/styles\.xml": rb'<name val="([^"]+)',
    r"ppt/(slides/slide|theme/theme)\d+\.xml": rb'<a:(?:latin|ea) typeface="([^"+][^"]*)',
    r"(content|styles)\.xml": rb'<style:font-face [^>]*?svg:font-family="(?:&apos;)?([^"&,]+)',
}
_LINKED_IMAGE = re.compile(rb'<Relationship (?=[^>]*/image")[^>]*TargetMode="External"')
_REMARKS = {
    r"_xmlsignatures/sig|META-INF/documentsignatures\.xml": (
        "signature-removed",
        "is digitally signed; the result is a copy that is not",
    ),
    r"\w+/embeddings/(oleObject|.*\.docx?$)": (
        "object-not-converted",
        "has embedded files, of which only a picture is shown",
    ),
}
"""For a member of the package, what to say if it is there."""


@dataclass
class Source:
    text: str = ""
    fonts: set[str] = field(default_factory=set[str])
    findings: list[Finding] = field(default_factory=list[Finding])


def read_source(path: Path, document: Document, limits: Limits) -> Source:
    with path.open("rb") as stream:
        head = stream.read(1 << 16)
        stream.seek(max(0, path.stat().st_size - 1024))
        tail = stream.read()
    try:
        if head.startswith(b"PK"):
            return _read_package(path, document.name, limits)
        if head.startswith(olefile.MAGIC):
            return Source(fonts=set(_binary_fonts(path)))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        cause = "it is cut short" if "not a zip" in str(error) else error
        raise damaged(document.name, f"office file ({document.media_type})", cause) from None
    if document.media_type == "text/rtf" and not tail.rstrip(b"\0\x1a \t\r\n").endswith(b"}"):
        raise damaged(document.name, "RTF file", "it is cut short")
    names = re.findall(rb"\\fcharset\d+(?:\\\w+|\{[^{}]*\})* ?([A-Za-z][\w -]*)[;{]", head)
    return Source(fonts={re.sub(r" (CE|Cyr|Greek|Tur|Baltic)$", "", name.decode().strip()) for name in names})


def _read_package(path: Path, name: str, limits: Limits) -> Source:
    source = Source()
    with zipfile.ZipFile(path) as package:
        members = package.infolist()
        limits.enforce("unpacked_bytes", sum(member.file_size for member in members), f"The content of '{name}'")
        for member in (member for member in members if member.file_size <= _MOST_READ):
            if pattern := _pattern_for(member.filename, _TEXT):
                source.text += " ".join(_found(pattern, _NOT_PRINTED.sub(b"", package.read(member)))) + " "
            if pattern := _pattern_for(member.filename, _FONTS):
                source.fonts.update(_found(pattern, package.read(member)))
        links = (
            package.read(each) for each in members if each.filename.endswith(".rels") and each.file_size <= _MOST_READ
        )
        if any(map(_LINKED_IMAGE.search, links)):
            source.findings.append(Finding("link-not-fetched", f"'{name}' links to images that are not shown."))
    for pattern, (code, remark) in _REMARKS.items():
        if any(re.match(pattern, member.filename) for member in members):
            source.findings.append(Finding(code, f"'{name}' {remark}."))
    return source


def _pattern_for(member: str, patterns: dict[str, bytes]) -> bytes | None:
    return next((pattern for name, pattern in patterns.items() if re.fullmatch(name, member)), None)


def _found(pattern: bytes, data: bytes) -> Iterator[str]:
    return (html.unescape(match.decode(errors="replace")) for match in re.findall(pattern, data))


def _binary_fonts(path: Path) -> Iterator[str]:
    """The font tables of [MS-DOC] (SttbfFfn), [MS-XLS] (Font) and [MS-PPT] (FontEntityAtom)."""
    with olefile.OleFileIO(str(path), raise_defects=olefile.DEFECT_FATAL) as storage:

        def read(stream: str, size: int = _MOST_READ) -> bytes:
            return storage.openstream(stream).read(size) if storage.exists(stream) else b""

        if len(header := read("WordDocument", 0x11A)) == 0x11A and not header[0xB] & 0x1:
            start, length = struct.unpack_from("<II", header, 0x112)
            table = read("1Table" if header[0xB] & 0x2 else "0Table")[start + 4 : start + length]
            while len(table) > 40:
                yield table[40 : table[0] + 1].decode("utf-16-le", "replace").partition("\0")[0]
                table = table[table[0] + 1 :]
        workbook = read("Workbook", 1 << 16)
        for record in re.finditer(
            rb"\x31\0.\0.{6}[\x90\xbc][\x01\x02].{6}([\x01-\x1f])([\0\x01])", workbook, re.DOTALL
        ):
            name = workbook[record.end() :][: record[1][0] << record[2][0]]
            yield name.decode("utf-16-le" if record[2][0] else "latin-1", "replace")
        for name in re.findall(rb"\xb7\x0f\x44\0\0\0(.{64})", read("PowerPoint Document"), re.DOTALL):
            yield name.decode("utf-16-le", "replace").partition("\0")[0]
