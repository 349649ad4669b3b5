# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The members of zip and tar archives, and the file inside a compressed one. Names are never used as paths."""

import lzma
import re
import struct
import tarfile
import zlib
from collections.abc import Iterator
from importlib import import_module
from typing import IO, Any

import pyzipper

from ....model.document import Document, Finding
from ....model.function import Work
from . import InspectParams
from .faults import damaged, locked
from .media import COMPRESSED
from .part import Part
from .text import encoding_of

_BROKEN = (pyzipper.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, OSError, EOFError, NotImplementedError)
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\._[^/]*$|\.DS_Store$|Thumbs\.db$)")
_CODE_PAGES = ("utf-8", "cp850", "cp852", "cp866", "cp932", "gb18030", "cp949", "big5hkscs")
"""Those in which zip programs write names."""
_ENCRYPTED, _UTF8 = 0x1, 0x800
_UNICODE_PATH = 0x7075


def zip_parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part | Finding]:
    try:
        archive = pyzipper.AESZipFile(work.path(container.file))
    except (*_BROKEN, UnicodeError):
        raise damaged(container.name, "zip archive", "its directory is missing, as when it is cut short") from None
    with archive:
        members = archive.infolist()
        named = [pair for pair in zip(_zip_names(members), members, strict=True) if not pair[0].endswith(("/", "\\"))]
        work.limits.enforce("archive_parts", len(named), f"The number of parts in '{container.name}'")
        size = sum(member.file_size for member in members)
        work.limits.enforce("unpacked_bytes", size, f"The content of '{container.name}'")
        for name, member in named:
            if not _CLUTTER.search(name):
                yield Part(name, _zip_content(archive, member, name, params.password), member.file_size)
        yield from _skipped(container, [name for name, _ in named if _CLUTTER.search(name)])


def _zip_names(members: list[Any]) -> Iterator[str]:
    """A zip does not say which code page its names are in. Together they tell more than each would alone."""
    legacy = {member: member.orig_filename.encode("cp437") for member in members if not member.flag_bits & _UTF8}
    encoding = encoding_of(b"\n".join(name for name in legacy.values() if not name.isascii()), _CODE_PAGES) or "cp437"
    for member in members:
        if member in legacy:
            yield _unicode_path(member.extra) or legacy[member].decode(encoding, "replace")
        else:
            yield member.filename


def _unicode_path(extra: bytes) -> str:
    while len(extra) >= 4:
        kind, length = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH:
            return extra[9 : 4 + length].decode(errors="replace")
        extra = extra[4 + length :]
    return ""


def _zip_content(archive: Any, member: Any, name: str, password: str) -> Iterator[bytes]:
    try:
        with archive.open(member, pwd=password.encode()) as stream:
            yield from _chunks(stream)
    except (*_BROKEN, RuntimeError) as error:
        # The old cipher lets one wrong password in 256 through, to fail at the checksum.
        if member.flag_bits & _ENCRYPTED and not isinstance(error, NotImplementedError):
            raise locked(name, password) from None
        raise damaged(name, "member of a zip archive", error) from None


def tar_parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part | Finding]:
    try:
        with tarfile.open(work.path(container.file), encoding="utf-8") as archive:
            members: list[tarfile.TarInfo] = []
            for member in archive:
                members.append(member)
                work.limits.enforce("archive_parts", len(members), f"The number of parts in '{container.name}'")
                size = member.offset_data + member.size
                work.limits.enforce("unpacked_bytes", size, f"The content of '{container.name}'")
            yield from _check_end(archive, container.name)
            names = {member: member.name.encode(errors="surrogateescape") for member in members if not member.isdir()}
            encoding = encoding_of(b"\n".join(name for name in names.values() if not name.isascii())) or "utf-8"
            skipped: list[str] = []
            for member, raw in names.items():
                name = raw.decode(encoding, "replace")
                if member.isfile() and not _CLUTTER.search(name) and (stream := archive.extractfile(member)):
                    yield Part(name, _chunks(stream), member.size)
                else:
                    skipped.append(name)
            yield from _skipped(container, skipped)
    except _BROKEN as error:
        raise damaged(container.name, "tar archive", error) from None


def _check_end(archive: tarfile.TarFile, name: str) -> Iterator[Finding]:
    """Python takes a broken header for the end of the archive, and stops short of a compressed one's checksum."""
    archive.fileobj.seek(archive.offset)
    end = archive.fileobj.read(1 << 20)
    if any(end[: tarfile.BLOCKSIZE]):
        raise damaged(name, "tar archive", "a member's header is broken or cut short")
    if not end:
        yield Finding("archive-incomplete", f"'{name}' has no end mark, so that its last members may be missing.")


def compressed_parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part | Finding]:
    def content(size: int) -> Iterator[bytes]:
        try:
            with import_module(COMPRESSED[container.media_type]).open(work.path(container.file)) as stream:
                yield from _chunks(stream, size)
        except _BROKEN as error:
            raise damaged(container.name, "compressed file", error) from None

    if next(content(512), b"")[257:262] == b"ustar":
        yield from tar_parts(container, params, work)
    else:
        yield Part(container.stem, content(1 << 20))


def _chunks(stream: IO[bytes], size: int = 1 << 20) -> Iterator[bytes]:
    while chunk := stream.read(size):
        yield chunk


def _skipped(container: Document, names: list[str]) -> Iterator[Finding]:
    if names:
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
        yield Finding("part-skipped", f"Links and system files in '{container.name}' have no pages: {listed}.")
