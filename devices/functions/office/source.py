"""What an office file itself says it holds, read without LibreOffice, so that LibreOffice's result can be checked.

Patterns pick out the text. They need not be exact, only independent and quick.
"""

import html
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ....model.document import Document, Finding
from ....model.limits import Limits
from ..inspect.faults import BROKEN_ZIP, damaged, signature_removed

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
_LINKING = re.compile(r".*\.rels|(content|styles)\.xml")
_LINK = re.compile(
    rb'<Relationship (?=[^>]*/image")[^>]*TargetMode="External"'
    rb'|<(?:draw:(?:image|fill-image|object|object-ole|floating-frame)|text:section-source) [^>]*?xlink:href="'
    rb"(?:\w+:|/|\.\./)"
)
_SIGNATURE = re.compile(r"_xmlsignatures/sig|META-INF/documentsignatures\.xml")


@dataclass
class Source:
    text: str = ""
    findings: list[Finding] = field(default_factory=list[Finding])


def read_source(path: Path, document: Document, limits: Limits) -> Source:
    with path.open("rb") as stream:
        head = stream.read(1 << 16)
        stream.seek(max(0, path.stat().st_size - 1024))
        tail = stream.read()
    try:
        if head.startswith(b"PK"):
            return _read_package(path, document.name, limits)
    except BROKEN_ZIP as error:
        cause = "it is cut short" if "not a zip" in str(error) else error
        raise damaged(document.name, f"office file ({document.media_type})", cause) from None
    if document.media_type.endswith("flat-xml"):
        with path.open("rb") as stream:
            return Source(findings=_check_links(stream.read(_MOST_READ), document.name))
    if document.media_type == "text/rtf" and not tail.rstrip(b"\0\x1a \t\r\n").endswith(b"}"):
        raise damaged(document.name, "RTF file", "it is cut short")
    return Source()


def _read_package(path: Path, name: str, limits: Limits) -> Source:
    source = Source()
    with zipfile.ZipFile(path) as package:
        members = package.infolist()
        limits.enforce("unpacked_bytes", sum(member.file_size for member in members), f"The content of '{name}'")
        for member in members:
            if member.file_size > _MOST_READ:
                continue
            if pattern := _pattern_for(member.filename, _TEXT):
                source.text += " ".join(_found(pattern, _NOT_PRINTED.sub(b"", package.read(member)))) + " "
            if _LINKING.fullmatch(member.filename):
                source.findings = source.findings or _check_links(package.read(member), name)
    if any(_SIGNATURE.match(member.filename) for member in members):
        source.findings.append(signature_removed(name))
    return source


def _check_links(markup: bytes, name: str) -> list[Finding]:
    message = f"'{name}' links to images or other files that are not shown."
    return [Finding("link-not-fetched", message)] if _LINK.search(markup) else []


def _pattern_for(member: str, patterns: dict[str, bytes]) -> bytes | None:
    return next((pattern for name, pattern in patterns.items() if re.fullmatch(name, member)), None)


def _found(pattern: bytes, data: bytes) -> Iterator[str]:
    return (html.unescape(match.decode(errors="replace")) for match in re.findall(pattern, data))
