"""Splits an mbox file into its mails."""

import re
from collections.abc import Iterator

from ..media_types import MAILBOX_SEPARATOR

_BOUNDARY = re.compile(rb'(?im)^content-type:\s*multipart/(?:.|\n[ \t]){,300}?boundary="?([^"\r\n;]+)')
_LOOK_AHEAD = 1 << 20
"""How many bytes after a separator are searched for the end of a multipart. The limit keeps the time linear."""


def split_mbox(data: bytes) -> list[bytes]:
    # A mailbox quotes the lines of a mail that would look like a separator.
    return [re.sub(rb"\n>(>*From )", rb"\n\1", mail) for mail in _quoted_mails(data) if mail.strip()]


def _quoted_mails(data: bytes) -> Iterator[bytes]:
    start = open_until = 0
    for separator in MAILBOX_SEPARATOR.finditer(data):
        if start >= open_until:
            open_until = _end_of_multipart(data, start, separator.start())
        if separator.start() >= open_until:
            yield data[start : separator.start()]
            start = separator.end()
    yield data[start:]


def _end_of_multipart(data: bytes, start: int, separator: int) -> int:
    """Returns where the parts of the mail at `start` end. An attached mailbox may have unquoted separators."""
    if not (declared := _BOUNDARY.search(data, start, separator)):
        return 0
    end = data.find(b"\n--%b--" % declared[1], start, separator + _LOOK_AHEAD)
    # Some programs use one boundary for all their mails, so an end after another declaration is that mail's.
    return end if end > separator and data.find(declared[0], separator, end) < 0 else 0
