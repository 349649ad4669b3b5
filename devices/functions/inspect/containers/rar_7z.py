# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Reads RAR and 7z archives with libarchive, which cannot decrypt either format."""

import re
from collections.abc import Iterator
from typing import Any

import libarchive

from .....model.document import Document, Finding
from .....model.failure import Fault
from .....model.function import Work
from ....formats.container_part import ContainerPart
from ....formats.faults import damaged, unsupported_archive
from .. import InspectParams
from .archive_rules import enforce_archive_limits, is_system_file, report_skipped


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart | Finding]:
    left_out: list[str] = []
    unpacked = 0
    try:
        with libarchive.file_reader(str(work.path(container.file))) as archive:
            for count, member in enumerate(archive, 1):
                # A member that is left out must still be unpacked, to get at the next.
                unpacked += member.size or 0
                enforce_archive_limits(work.limits, container.name, count, unpacked)
                name = member.pathname if isinstance(member.pathname, str) else ""
                if member.isreg and not member.islnk and not is_system_file(name):
                    yield ContainerPart(name, _content(member, name), member.size or 0)
                elif not member.isdir:
                    left_out.append(name)
    except libarchive.ArchiveError as error:
        raise _as_fault(error, container.name) from None
    yield from report_skipped(container.name, left_out)


def _content(member: Any, name: str) -> Iterator[bytes]:
    size = 0
    try:
        for block in member.get_blocks(1 << 16):
            size += len(block)
            yield block
    except libarchive.ArchiveError as error:
        raise _as_fault(error, name) from None
    # For a wrong checksum, the binding only logs a warning and returns a block of leftover bytes.
    if size != member.size:
        raise damaged(name, "member of an archive", "its checksum or its size is wrong")


def _as_fault(error: libarchive.ArchiveError, name: str) -> Fault:
    if re.search("encrypt|support", str(error.msg), re.IGNORECASE):
        return unsupported_archive(name)
    return damaged(name, "archive, or one volume of several", "it is cut short, or its data is invalid")
