"""The rules that apply to every kind of archive: its limits, and the members that are skipped."""

from collections.abc import Iterator

from .....model.document import Finding
from .....model.failure import listed
from .....model.limits import Limits
from .....model.naming import is_clutter


def enforce_archive_limits(limits: Limits, name: str, parts: int, size: int) -> None:
    limits.enforce("archive_parts", parts, f"The number of parts in '{name}'")
    limits.enforce("unpacked_bytes", size, f"The content of '{name}'")


def is_system_file(name: str) -> bool:
    *folders, file = name.split("/")
    return "__MACOSX" in folders or is_clutter(file)


def report_skipped(name: str, members: list[str]) -> Iterator[Finding]:
    if members:
        yield Finding("part-skipped", f"Links and system files in '{name}' have no pages: {listed(members)}.")
