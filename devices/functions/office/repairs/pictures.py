"""Converts the pictures that LibreOffice would leave blank to PNG, and reports those that Pillow cannot read."""

import html
import io
import re
import shutil
import zlib
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import unquote

from .....model.failure import Fault, listed
from .....model.function import Work
from ....formats.images import open_image, page_frames
from ....formats.office.compound_file import BROKEN_OLE, CompoundFile
from ....formats.office.markup import ODF_CONTENT_AND_STYLES, ODF_MANIFEST
from ....formats.office.media_types import PPT
from ....formats.office.package import Package
from ....formats.office.records import ppt_records
from ..office_file import OfficeFile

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
"""Other formats that LibreOffice draws."""
_NEEDS_QUICKTIME = b"are needed to see this picture"
"""LibreOffice cannot draw a Mac PICT that QuickTime compressed. Such a picture holds this text to show in its place."""

# [MS-ODRAW]: the records of EMF, WMF and PICT pictures. After one or two identifiers, each has a header.
_METAFILES = (0xF01A, 0xF01B, 0xF01C)
_IDENTIFIER_SIZE, _HEADER_SIZE = 16, 34
_DEFLATED = b"\0\xfe"


def repair_pictures(file: OfficeFile) -> None:
    package, blank = file.package, list[str]()
    for picture in _pictures(package):
        try:
            content = package.read(picture)
            if not _is_drawable(content) and not picture.lower().endswith(_WITHOUT_SIGNATURE):
                package.write(picture, _as_png(content, file.work))
        except Fault:
            blank.append(PurePosixPath(picture).name)
    if blank:
        _report_not_drawn(file, listed(blank))


def check_ppt_pictures(file: OfficeFile) -> None:
    stream = b""
    if file.media_type == PPT:
        with suppress(*BROKEN_OLE), CompoundFile(file.path) as ole:
            stream = ole.read_stream("Pictures")
    records = ppt_records(stream)
    metafiles = (body[_IDENTIFIER_SIZE * (1 + form % 2) :] for form, kind, body in records if kind in _METAFILES)
    if count := sum(not _is_valid_metafile(each, file.work.limits.file_bytes) for each in metafiles):
        _report_not_drawn(file, f"{count} in all")


def _report_not_drawn(file: OfficeFile, which: str) -> None:
    message = f"'{file.name}' has pictures that are missing, damaged or in a format that cannot be drawn: {which}."
    file.report("object-not-drawn", message)


def _pictures(package: Package) -> list[str]:
    """Returns the members that the file shows as pictures, whether they exist or not."""
    has_pictures = re.search(rb'"(Pictures|media)/', package.read(ODF_MANIFEST))
    markup = b"".join(map(package.read, package.names(ODF_CONTENT_AND_STYLES))) if has_pictures else b""
    pictures = [unquote(html.unescape(each.decode(errors="replace"))) for each in _ODF_PICTURE.findall(markup)]
    for listing in package.names(r"(word|ppt|xl)/(.*/)?_rels/.*\.rels"):
        member = listing.replace("_rels/", "").removesuffix(".rels")
        if member in package and b'/image"' in package.read(listing):
            images, markup = package.related(member, "image", even_missing=True), package.read(member)
            pictures += [target for key, target in images.items() if f'"{key}"'.encode() in markup]
    return list(dict.fromkeys(pictures))


def _is_drawable(content: bytes) -> bool:
    if end := next((end for start, end in _END_MARKS.items() if content.startswith(start)), None):
        return content.rfind(end) > 0
    if content.startswith(b"%!PS"):
        return bool(shutil.which("gs"))  # Without Ghostscript, LibreOffice draws a frame with the file's title.
    return bool(_DRAWABLE.match(content)) and _NEEDS_QUICKTIME not in content


def _as_png(content: bytes, work: Work) -> bytes:
    (path := work.scratch / "picture").write_bytes(content)
    with open_image(path, path.name) as image:
        first = next(page_frames(image, path.name, work.limits))
        converted = first.convert("RGBA" if first.has_transparency_data else "RGB")
        converted.save(saved := io.BytesIO(), "PNG", compress_level=1)
    return saved.getvalue()


def _is_valid_metafile(record: bytes, max_bytes: int) -> bool:
    header, content = record[:_HEADER_SIZE], record[_HEADER_SIZE:]
    try:
        content = zlib.decompressobj().decompress(content, max_bytes) if header.endswith(_DEFLATED) else content
    except zlib.error:
        return False
    return _NEEDS_QUICKTIME not in content
