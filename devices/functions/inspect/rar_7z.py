# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false, reportUnknownVariableType=false
# pyright: reportUnknownArgumentType=false
"""The members of RAR and 7z archives, through libarchive, which cannot decrypt either."""

import re
from collections.abc import Iterator
from typing import Any

import libarchive

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.faults import damaged, unsupported_archive
from . import InspectParams
from .part import ContainerPart, is_system_file, skipped


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart | Finding]:
    left_out: list[str] = []
    unpacked = 0
    try:
        with libarchive.file_reader(str(work.path(container.file))) as archive:
            for count, member in enumerate(archive, 1):
                # A member that is left out must still be unpacked, to get at the next.
                unpacked += member.size or 0
                work.limits.enforce("unpacked_bytes", unpacked, f"The content of '{container.name}'")
                work.limits.enforce("archive_parts", count, f"The number of parts in '{container.name}'")
                name = member.pathname if isinstance(member.pathname, str) else ""
                if member.isreg and not member.islnk and not is_system_file(name):
                    yield ContainerPart(name, _content(member, name), member.size or 0)
                elif not member.isdir:
                    left_out.append(name)
    except libarchive.ArchiveError as error:
        raise _explained(error, container.name) from None
    yield from skipped(container, left_out)


def _content(member: Any, name: str) -> Iterator[bytes]:
    size = 0
    try:
        for block in member.get_blocks(1 << 16):
            size += len(block)
            yield block
    except libarchive.ArchiveError as error:
        raise _explained(error, name) from None
    # Of a wrong checksum the binding only logs a warning, and then hands out a block of leftover bytes.
    if size != member.size:
        raise damaged(name, "member of an archive", "its checksum or its size is wrong")


def _explained(error: libarchive.ArchiveError, name: str) -> Fault:
    cause = str(error.msg or "it is cut short")
    if re.search("encrypt|support", cause, re.IGNORECASE):
        return unsupported_archive(name, cause)
    return damaged(name, "archive, or one volume of several", cause)
