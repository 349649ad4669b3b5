# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The files embedded in an office file. Each format keeps them in a place of its own."""

import io
import mmap
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import olefile
from lxml import etree

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.limits import Limits
from ..office import ODF
from ..office.encryption import decrypted
from ..office.package import Package, opened_package
from . import InspectParams
from .faults import damaged
from .ole import BROKEN_OLE, EmbeddedFile, file_in_object, file_in_storage, is_picture, packaged_file
from .part import Part

_MOST_NAMED = 10

_OOXML_OBJECT = re.compile(rb"<(?:\w+:)?(?:OLEObject|objectEmbed|oleObj|oleObject)\s[^>]*>")
_OOXML_ICON = re.compile(r'aspect="(dvaspect_)?icon"|showAsIcon="(1|true)"', re.IGNORECASE)
_HIDDEN_SLIDE = re.compile(rb'<p:sld [^>]*show="(0|false)"')

_MANIFEST = "META-INF/manifest.xml"
_IN_MANIFEST = "{urn:oasis:names:tc:opendocument:xmlns:manifest:1.0}"
_ODF_OBJECT = re.compile(rb'<draw:object(?:-ole)? [^>]*?xlink:href="#?(?:\./)?([^"]+?)/?"')
_ODF_DOCUMENTS = {f"{ODF}.text": ".odt", f"{ODF}.spreadsheet": ".ods", f"{ODF}.presentation": ".odp"}

# [MS-XLS]: the options of an object (FtPioGrbit), and the length of the record that ends with the object's number.
_EXCEL_OBJECT = re.compile(rb"\x08\0\x02\0(.).\x09\0(..)", re.DOTALL)
_EXCEL_SHOWS_ICON = 0x08

# [MS-PPT]: the types of two records, and a whole ExOleObjAtom with its aspect and the identifier of its storage.
_PERSIST_DIRECTORY, _OBJECT_STORAGE = 0x1772, 0x1011
_POWERPOINT_OBJECT = re.compile(rb"\x01\0\xc3\x0f\x18\0\0\0(.)\0{7}.{8}(.{4})", re.DOTALL)
_POWERPOINT_ICON = b"\4"
_RECORD_HEADER = struct.Struct("<HHI")

_RTF_OBJECT = re.compile(rb"\\objdata\b([\s0-9a-fA-F]+)")


def has_files(document: Document, password: str, work: Work) -> bool:
    return next(_files(_plain_copy(document, password, work), document, work.limits), None) is not None


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part]:
    yield Part(container.name, work.path(container.file).read_bytes(), own_type=container.media_type)
    for name, file in _named_files(_plain_copy(container, params.password, work), container, work.limits):
        yield Part(name, _content(name, file))


def check_files(path: Path, document: Document, limits: Limits) -> Iterator[Finding]:
    """Names the embedded files of a document that is converted without them."""
    if document.facts.get("unpacked"):
        return
    if names := [name for name, _ in _named_files(path, document, limits)]:
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        message = f"The files embedded in '{document.name}' are shown only as a picture or an icon"
        yield Finding("object-not-converted", f"{message}: {', '.join(names[:_MOST_NAMED])}{more}.")


def _plain_copy(document: Document, password: str, work: Work) -> Path:
    """A file that the password does not open is left as it is, for the operation `office` to refuse."""
    original = work.path(document.file)
    try:
        path, _ = decrypted(document, password, work)
    except Fault:
        return original
    # An embedded file may be encrypted too, and its copy must not replace this one.
    return original if path == original else path.replace(work.scratch / document.file.sha256)


def _content(name: str, file: EmbeddedFile) -> Iterator[bytes]:
    try:
        yield file.read()
    except BROKEN_OLE as error:
        raise damaged(name, "embedded file", error) from None


def _named_files(path: Path, document: Document, limits: Limits) -> Iterator[tuple[str, EmbeddedFile]]:
    for number, file in enumerate(_files(path, document, limits), 1):
        yield (file.name if file.name.rpartition(".")[0] else f"object-{number}{file.name}"), file


def _files(path: Path, document: Document, limits: Limits) -> Iterator[EmbeddedFile]:
    """If the document itself is damaged, this finds nothing, and leaves the verdict to the operation `office`."""
    try:
        yield from filter(None, _objects(path, document, limits))
    except Fault as fault:
        if fault.failure.code != "damaged-file":
            raise


def _objects(path: Path, document: Document, limits: Limits) -> Iterator[EmbeddedFile | None]:
    if document.media_type == "text/rtf":
        yield from _in_rtf(path)
        return
    with opened_package(path, document, limits) as package:
        if package:
            yield from _in_opendocument(package) if _MANIFEST in package else _in_open_xml(package)
        elif olefile.isOleFile(str(path)):
            with suppress(*BROKEN_OLE), olefile.OleFileIO(str(path)) as ole:
                yield from _in_word(ole)
                yield from _in_excel(ole)
                yield from _in_powerpoint(ole, limits)


def _in_open_xml(package: Package) -> Iterator[EmbeddedFile | None]:
    if not package.names(r".*embeddings/.*"):
        return
    seen: set[str] = set()
    # Charts are left out, since what they embed is the sheet with their own data.
    for member in sorted(package.names(r"(word|ppt/slides|xl/worksheets)/[^/]+\.(xml|bin)"), key=_natural_order):
        for target, tag in _object_references(package, member):
            as_icon = bool(_OOXML_ICON.search(tag))
            program = re.search(r'progId="([^"]*)', tag, re.IGNORECASE)
            if target in seen or target not in package or (not as_icon and program and is_picture(program[1])):
                continue
            seen.add(target)
            if (extension := PurePosixPath(target).suffix) == ".bin":
                yield file_in_object(package.read(target), as_icon)
            else:
                yield EmbeddedFile(extension, partial(package.read, target))


def _object_references(package: Package, member: str) -> Iterator[tuple[str, str]]:
    """Each object that a member shows, with the XML tag that places it. The sheets of an .xlsb file have no tags."""
    embedded = (each for each in package.relationships(member) if each.kind in ("oleObject", "package"))
    if not (targets := {each.id: each.target for each in embedded if not each.external}):
        return
    if member.endswith(".bin"):
        yield from ((target, "") for target in sorted(targets.values(), key=_natural_order))
    elif not _HIDDEN_SLIDE.search(markup := package.read(member)):
        for tag in (found.decode(errors="replace") for found in _OOXML_OBJECT.findall(markup)):
            yield from ((targets[key], tag) for key in re.findall(r':id="([^"]*)', tag) if key in targets)


def _in_opendocument(package: Package) -> Iterator[EmbeddedFile | None]:
    """An OpenDocument object is a folder of the package. An OLE object is a file in it."""
    entries = {entry.get(f"{_IN_MANIFEST}full-path", ""): entry for entry in package.xml(_MANIFEST)}
    types = {name: entry.get(f"{_IN_MANIFEST}media-type", "") for name, entry in entries.items() if name != "/"}
    if not any(kind in _ODF_DOCUMENTS or kind.endswith("oleobject") for kind in types.values()):
        return
    markup = b"".join(map(package.read, package.names(r"(content|styles)\.xml")))
    for name in dict.fromkeys(found.decode(errors="replace") for found in _ODF_OBJECT.findall(markup)):
        if extension := _ODF_DOCUMENTS.get(media_type := types.get(f"{name}/", "")):
            yield EmbeddedFile(extension, partial(_folder_as_document, package, f"{name}/", media_type))
        elif name in package:
            yield file_in_object(package.read(name))


def _folder_as_document(package: Package, folder: str, media_type: str) -> bytes:
    manifest = package.xml(_MANIFEST)
    for entry in list(manifest):
        if (name := entry.get(f"{_IN_MANIFEST}full-path", "")).startswith(folder):
            entry.set(f"{_IN_MANIFEST}full-path", name.removeprefix(folder) or "/")
        else:
            manifest.remove(entry)
    members = {"mimetype": media_type.encode(), _MANIFEST: etree.tostring(manifest)}
    members |= {name.removeprefix(folder): package.read(name) for name in package.names(f"{re.escape(folder)}.*[^/]")}
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as document:
        for name, content in members.items():
            document.writestr(zipfile.ZipInfo(name), content)
    return saved.getvalue()


def _in_word(ole: Any) -> Iterator[EmbeddedFile | None]:
    if pool := ole.root.kids_dict.get("objectpool"):
        yield from (file_in_storage(ole, [pool.name, entry.name]) for entry in pool.kids)


def _in_excel(ole: Any) -> Iterator[EmbeddedFile | None]:
    if not (folders := [entry.name for entry in ole.root.kids if entry.name.startswith("MBD")]):
        return
    workbook = ole.openstream("Workbook").read() if ole.exists("Workbook") else b""
    icons: set[str] = set()
    for found in _EXCEL_OBJECT.finditer(workbook):
        if ord(found[1]) & _EXCEL_SHOWS_ICON:
            end = found.end() + int.from_bytes(found[2], "little")
            icons.add(f"MBD{int.from_bytes(workbook[end - 4 : end], 'little'):08X}")
    yield from (file_in_storage(ole, [folder], folder in icons) for folder in folders)


def _in_powerpoint(ole: Any, limits: Limits) -> Iterator[EmbeddedFile | None]:
    stream: bytes = ole.openstream("PowerPoint Document").read() if ole.exists("PowerPoint Document") else b""
    if not _POWERPOINT_OBJECT.search(stream):
        return
    positions = dict(_persisted_positions(stream))
    # The first of these records is the current version of the document. Older versions may still be in the stream.
    _, _, document = _record_at(stream, positions.get(1, 0))
    for aspect, identifier in _POWERPOINT_OBJECT.findall(document):
        instance, kind, body = _record_at(stream, positions.get(int.from_bytes(identifier, "little"), 0))
        if kind == _OBJECT_STORAGE:
            yield file_in_object(_inflated(body, limits) if instance else body, aspect == _POWERPOINT_ICON)


def _record_at(stream: bytes, position: int) -> tuple[int, int, bytes]:
    """The instance number, the type and the body of a PowerPoint record."""
    options, kind, length = _RECORD_HEADER.unpack_from(stream, position)
    start = position + _RECORD_HEADER.size
    return options >> 4, kind, stream[start : start + length]


def _persisted_positions(stream: bytes) -> Iterator[tuple[int, int]]:
    """The identifier and the position of each top-level record. A later entry replaces an earlier one."""
    position = 0
    while position + _RECORD_HEADER.size <= len(stream):
        _, kind, body = _record_at(stream, position)
        position += _RECORD_HEADER.size + len(body)
        numbers = iter(struct.unpack_from(f"<{len(body) // 4}I", body) if kind == _PERSIST_DIRECTORY else ())
        for entry in numbers:
            first, count = entry & 0xFFFFF, entry >> 20
            yield from zip(range(first, first + count), numbers, strict=False)


def _inflated(body: bytes, limits: Limits) -> bytes:
    size = int.from_bytes(body[:4], "little")
    limits.enforce("file_bytes", size, "An embedded file")
    try:
        return zlib.decompressobj().decompress(body[4:], size + 1)
    except zlib.error:
        return body


def _in_rtf(path: Path) -> Iterator[EmbeddedFile | None]:
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as text:
        objects = _RTF_OBJECT.findall(text)
    for digits in objects:
        from oletools.oleobj import OleObject

        try:
            found: Any = OleObject(bytes.fromhex("".join(digits.decode().split())))
        except (*BROKEN_OLE, AssertionError):
            continue  # What is left of it cannot be told from an equation, and the page shows its picture.
        program = found.class_name.decode("latin-1")
        if program == "Package" and found.data:
            yield packaged_file(found.data)
        elif found.data and found.data.startswith(olefile.MAGIC) and not is_picture(program):
            yield file_in_object(found.data)


def _natural_order(name: str) -> tuple[bool, list[str]]:
    """A document's body comes before its footnotes, and slide 2 before slide 10."""
    return "document" not in name, [piece.zfill(9) for piece in re.split(r"(\d+)", name)]
