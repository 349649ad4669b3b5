"""The mails in an mbox file."""

import re
from collections.abc import Iterator

from ....model.document import Document, Finding
from ....model.function import Work
from ...formats.media_types import MAILBOX_SEPARATOR
from . import InspectParams, mail
from .part import ContainerPart

_BOUNDARY = re.compile(rb'(?im)^content-type:\s*multipart/(?:.|\n[ \t]){,300}?boundary="?([^"\r\n;]+)')
_LOOK_AHEAD = 1 << 20
"""How many bytes past a separator a multipart may end, so that a mailbox of unfinished mails takes linear time."""


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart | Finding]:
    mails = [each for each in _mails(work.path(container.file).read_bytes()) if each.strip()]
    if len(mails) == 1:
        yield from mail.parts(container, params, work)
        return
    for number, each in enumerate(mails, 1):
        # A mailbox quotes the lines of a mail that would look like a separator.
        yield ContainerPart(f"message-{number}.eml", re.sub(rb"\n>(>*From )", rb"\n\1", each))


def _mails(data: bytes) -> Iterator[bytes]:
    start = open_until = 0
    for separator in MAILBOX_SEPARATOR.finditer(data):
        if start >= open_until:
            open_until = _end_of_multipart(data, start, separator.start())
        if separator.start() >= open_until:
            yield data[start : separator.start()]
            start = separator.end()
    yield data[start:]


def _end_of_multipart(data: bytes, start: int, separator: int) -> int:
    """Where the parts of the mail at `start` end. An attached mailbox or patch may have unquoted separators."""
    if not (declared := _BOUNDARY.search(data, start, separator)):
        return 0
    end = data.find(b"\n--%b--" % declared[1], start, separator + _LOOK_AHEAD)
    # Some programs use one boundary for all their mails, so an end after another declaration is that mail's.
    return end if end > separator and data.find(declared[0], separator, end) < 0 else 0
