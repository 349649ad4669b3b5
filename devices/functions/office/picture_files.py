# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The pictures that LibreOffice would leave blank. Those that Pillow can read become PNG, and the others are named."""

import html
import io
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import olefile

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats import images as raster
from ...formats.office.binary_objects import records
from ...formats.office.ole import BROKEN_OLE
from ...formats.office.package import Package

_MOST_NAMED = 10
_MANIFEST = "META-INF/manifest.xml"
_ODF_PICTURE = re.compile(rb'<draw:(?:fill-)?image [^>]*?xlink:href="((?:Pictures|media)/[^"]+)"')
_END_MARKS = {b"\x89PNG": b"IEND", b"\xff\xd8": b"\xff\xd9"}
"""PNG and JPEG. A file without its end mark may be cut short."""
_DRAWABLE = re.compile(
    rb"""GIF8 | BM | II\*\0 | MM\0\* | RIFF.{4}WEBP | 8BPS | \x28\0\0\0  # Rasters, the last a bare Windows bitmap.
    | .{40}\ EMF | \xd7\xcd\xc6\x9a | [\1\2]\0\x09\0 | VCLMTF | SVGDI | \x1f\x8b  # Metafiles, also compressed.
    | (?:.{512})?.{10}(?:\0\x11\x02\xff|\x11\x01)  # Mac PICT.
    | %PDF | \xc5\xd0\xd3\xc6 | .{0,20000}?<(?:\w+:)?svg\b  # The second is EPS with a preview.
    """,
    re.DOTALL | re.VERBOSE,
)
_WITHOUT_SIGNATURE = (".dxf", ".met", ".pcd", ".pcx", ".ras", ".tga", ".xbm", ".xpm")
"""Further formats that LibreOffice draws."""
_NEEDS_QUICKTIME = b"are needed to see this picture"
"""LibreOffice cannot draw a Mac PICT that QuickTime compressed. Such a picture holds this text to show in its place."""

# [MS-ODRAW]: the records of EMF, WMF and PICT pictures. After one or two identifiers, each has a header.
_METAFILES = (0xF01A, 0xF01B, 0xF01C)
_IDENTIFIER_SIZE, _HEADER_SIZE = 16, 34
_DEFLATED = b"\0\xfe"


def repair_pictures(package: Package, name: str, work: Work) -> Iterator[Finding]:
    blank: list[str] = []
    for picture in _pictures(package):
        try:
            content = package.read(picture) if picture in package else b""
            if not _is_drawable(content) and not picture.lower().endswith(_WITHOUT_SIGNATURE):
                package.write(picture, _as_png(content, work))
        except Fault:
            blank.append(PurePosixPath(picture).name)
    if blank:
        yield _not_drawn(name, ", ".join(blank[:_MOST_NAMED]))


def check_ppt_pictures(path: Path, document: Document, work: Work) -> Iterator[Finding]:
    stream = b""
    if document.media_type == "application/vnd.ms-powerpoint":
        with suppress(*BROKEN_OLE), olefile.OleFileIO(str(path)) as ole:
            stream = ole.openstream("Pictures").read()
    metafiles = (
        body[_IDENTIFIER_SIZE * (1 + form % 2) :] for form, kind, body in records(stream) if kind in _METAFILES
    )
    if count := sum(not _is_sound_metafile(each, work.limits.file_bytes) for each in metafiles):
        yield _not_drawn(document.name, f"{count} in all")


def _not_drawn(name: str, which: str) -> Finding:
    message = f"'{name}' has pictures that are missing, damaged or in a format that cannot be drawn: {which}."
    return Finding("object-not-drawn", message)


def _pictures(package: Package) -> list[str]:
    """The members that the file shows as pictures, whether they exist or not."""
    has_pictures = _MANIFEST in package and re.search(rb'"(Pictures|media)/', package.read(_MANIFEST))
    markup = b"".join(map(package.read, package.names(r"(content|styles)\.xml"))) if has_pictures else b""
    pictures = [unquote(html.unescape(each.decode(errors="replace"))) for each in _ODF_PICTURE.findall(markup)]
    for listing in package.names(r"(word|ppt|xl)/(.*/)?_rels/.*\.rels"):
        member = listing.replace("_rels/", "").removesuffix(".rels")
        if member in package and b'/image"' in package.read(listing):
            images = (each for each in package.relationships(member) if each.kind == "image" and not each.external)
            markup = package.read(member)
            pictures += [each.target for each in images if f'"{each.id}"'.encode() in markup]
    return list(dict.fromkeys(pictures))


def _is_drawable(content: bytes) -> bool:
    if end := next((end for start, end in _END_MARKS.items() if content.startswith(start)), None):
        return content.rfind(end) > 0
    if content.startswith(b"%!PS"):
        return bool(shutil.which("gs"))  # Without Ghostscript, LibreOffice draws a frame with the file's title.
    return bool(_DRAWABLE.match(content)) and _NEEDS_QUICKTIME not in content


def _as_png(content: bytes, work: Work) -> bytes:
    (path := work.scratch / "picture").write_bytes(content)
    with raster.open_image(path, path.name) as image:
        first = next(raster.page_frames(image, path.name, work.limits))
        first.convert("RGBA" if first.has_transparency_data else "RGB").save(
            saved := io.BytesIO(), "PNG", compress_level=1
        )
    return saved.getvalue()


def _is_sound_metafile(record: bytes, most_bytes: int) -> bool:
    header, content = record[:_HEADER_SIZE], record[_HEADER_SIZE:]
    try:
        content = zlib.decompressobj().decompress(content, most_bytes) if header.endswith(_DEFLATED) else content
    except zlib.error:
        return False
    return _NEEDS_QUICKTIME not in content
