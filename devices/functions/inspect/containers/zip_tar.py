# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Reads zip and tar archives, and compressed files. The names of members are never used as paths."""

import struct
import tarfile
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import IO, Any

import pyzipper

from .....model.document import Document, Finding
from .....model.function import Work
from ....formats.container_part import ContainerPart
from ....formats.encodings import Decoder
from ....formats.faults import BROKEN_ZIP, damaged, password_fault, unsupported_archive
from ....formats.media_types import COMPRESSED
from .. import InspectParams
from .archive_rules import enforce_archive_limits, is_system_file, report_skipped

_BROKEN = (*BROKEN_ZIP, pyzipper.BadZipFile, tarfile.TarError)
_CODE_PAGES = ("utf-8", "cp850", "cp852", "cp866", "cp932", "gb18030", "cp949", "big5hkscs")
"""The encodings in which zip programs write names."""
_ENCRYPTED, _UTF8 = 0x1, 0x800
_UNSUPPORTED_METHODS = {9: "deflate64", 93: "Zstandard", 95: "xz", 98: "PPMd"}
_UNICODE_PATH = 0x7075
_TAR_MAGIC = slice(257, 262)


def zip_parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart | Finding]:
    try:
        archive = pyzipper.AESZipFile(work.path(container.file))
    except _BROKEN:
        raise damaged(container.name, "zip archive", "its directory is missing, as when it is cut short") from None
    with archive:
        members = archive.infolist()
        decoder = Decoder(container.name, params.encoding)
        named = zip(_zip_names(members, decoder), members, strict=True)
        files = [(name, member) for name, member in named if not name.endswith(("/", "\\"))]
        enforce_archive_limits(work.limits, container.name, len(files), sum(member.file_size for member in members))
        for name, member in files:
            if not is_system_file(name):
                yield ContainerPart(name, _zip_content(archive, member, name, params.password), member.file_size)
    yield from report_skipped(container.name, [name for name, _ in files if is_system_file(name)])
    yield from decoder.findings


def _zip_names(members: list[Any], decoder: Decoder) -> list[str]:
    """Decodes all names together, because a zip need not state their encoding and more text gives a better guess."""
    unstated = {member: member.orig_filename.encode("cp437") for member in members if not _unicode_name(member)}
    encoding = decoder.encoding_among(_non_ascii(unstated.values()), _CODE_PAGES)
    return [_unicode_name(member) or unstated[member].decode(encoding, "replace") for member in members]


def _unicode_name(member: Any) -> str:
    """Returns the name if it is marked as UTF-8, or else the one that Info-ZIP and WinRAR add in an extra field."""
    if member.flag_bits & _UTF8:
        return member.filename
    extra: bytes = member.extra
    while len(extra) >= 4:
        kind, length = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH:
            return extra[9 : 4 + length].decode(errors="replace")
        extra = extra[4 + length :]
    return ""


def _non_ascii(names: Iterable[bytes]) -> bytes:
    return b"\n".join(name for name in names if not name.isascii())


def _zip_content(archive: Any, member: Any, name: str, password: str) -> Iterator[bytes]:
    try:
        with archive.open(member, pwd=password.encode()) as stream:
            yield from _chunks(stream)
    except NotImplementedError:
        raise unsupported_archive(name, _UNSUPPORTED_METHODS.get(member.compress_type)) from None
    except _BROKEN:
        # The old cipher lets one wrong password in 256 through, to fail at the checksum.
        if member.flag_bits & _ENCRYPTED:
            raise password_fault(name, password) from None
        raise damaged(name, "member of a zip archive", "its data or its checksum is wrong") from None


def tar_parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart | Finding]:
    try:
        with tarfile.open(work.path(container.file), encoding="utf-8") as archive:
            for count, member in enumerate(archive, 1):  # A tar has no directory in which to check the limits first.
                enforce_archive_limits(work.limits, container.name, count, member.offset_data + member.size)
            yield from _check_end(archive, container.name)
            yield from _tar_files(archive, container, Decoder(container.name, params.encoding))
    except _BROKEN:
        raise damaged(container.name, "tar archive", "it is cut short, or its data is invalid") from None


def _tar_files(archive: tarfile.TarFile, container: Document, decoder: Decoder) -> Iterator[ContainerPart | Finding]:
    members = [member for member in archive.getmembers() if not member.isdir()]
    raw_names = [member.name.encode(errors="surrogateescape") for member in members]
    encoding = decoder.encoding_of(_non_ascii(raw_names))
    left_out: list[str] = []
    for member, raw_name in zip(members, raw_names, strict=True):
        name = raw_name.decode(encoding, "replace")
        if member.isfile() and not is_system_file(name) and (stream := archive.extractfile(member)):
            yield ContainerPart(name, _chunks(stream), member.size)
        else:
            left_out.append(name)
    yield from report_skipped(container.name, left_out)
    yield from decoder.findings


def _check_end(archive: tarfile.TarFile, name: str) -> Iterator[Finding]:
    """Checks the end mark. `tarfile` takes an invalid header for the end, and stops before the checksum."""
    archive.fileobj.seek(archive.offset)
    end = archive.fileobj.read(1 << 20)
    if any(end[: tarfile.BLOCKSIZE]):
        raise damaged(name, "tar archive", "a member's header is broken or cut short")
    if not end:
        yield Finding("archive-incomplete", f"'{name}' has no end mark, so its last members may be missing.")


def compressed_parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart | Finding]:
    def content(size: int) -> Iterator[bytes]:
        try:
            with import_module(COMPRESSED[container.media_type]).open(work.path(container.file)) as stream:
                yield from _chunks(stream, size)
        except _BROKEN:
            raise damaged(container.name, "compressed file", "it is cut short, or its data is invalid") from None

    if next(content(tarfile.BLOCKSIZE), b"")[_TAR_MAGIC] == b"ustar":
        yield from tar_parts(container, params, work)
    else:
        yield ContainerPart(container.stem, content(1 << 20))


def _chunks(stream: IO[bytes], size: int = 1 << 20) -> Iterator[bytes]:
    while chunk := stream.read(size):
        yield chunk
