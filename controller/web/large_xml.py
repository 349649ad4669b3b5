"""Keeps the event loop running while a large XML request is read, and while its tree is freed."""

import asyncio
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

from ...model import xml
from ...model.xml import Element

T = TypeVar("T")

_SMALL = 1 << 11
"""Up to this many bytes, a request is parsed on the event loop. Every seven bytes can be a `<File/>` to store."""
_LARGE = 4 << 20
_NODES_AT_ONCE = 20_000

_large_requests = ThreadPoolExecutor(2, "large-xml")
"""A tree can take thirty times the memory of its text, so only two large ones exist at a time."""


async def run_parser(parse: Callable[[], T], data: bytes) -> T:
    """Calls `parse`, in a thread if `data`, which it parses, is large enough to block the event loop."""
    if len(data) <= _SMALL:
        return parse()
    threads = _large_requests if len(data) > _LARGE else None
    context = copy_context()  # This carries the request's hold, so the files that `parse` stores are not collected.
    return await asyncio.get_running_loop().run_in_executor(threads, lambda: context.run(parse))


@contextmanager
def parsed(data: bytes, what: str, charset: str) -> Generator[Element]:
    """Parses a document and yields its root, which must not be used after the block."""
    root = xml.parse(data, what, charset)
    try:
        yield root
    finally:
        if len(data) > _LARGE:
            _free_in_steps(root)


def _free_in_steps(root: Element) -> None:
    """Frees a tree a few thousand nodes at a time. lxml would do it in one call, blocking all other threads."""
    for node in islice(root.iter(), _NODES_AT_ONCE, None, _NODES_AT_ONCE):
        # Remove everything that comes before this node in the document.
        while (parent := node.getparent()) is not None:
            for _ in range(parent.index(node)):
                del parent[0]
            node = parent
