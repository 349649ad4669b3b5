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
"""Bytes up to which a request is read on the event loop. Every seven of them can be a file to store."""
_LARGE = 4 << 20
_NODES_AT_ONCE = 20_000

_large_requests = ThreadPoolExecutor(2, "large-xml")
"""A tree can take thirty times the memory of its text, so only two large ones exist at a time."""


async def run_parser(parse: Callable[[], T], data: bytes) -> T:
    """Call `parse`, which reads `data`, in a thread if that may take long."""
    if len(data) <= _SMALL:
        return parse()
    threads = _large_requests if len(data) > _LARGE else None
    context = copy_context()  # It has the request's hold, which keeps the files that `parse` stores from collection.
    return await asyncio.get_running_loop().run_in_executor(threads, lambda: context.run(parse))


@contextmanager
def parsed(data: bytes, what: str, charset: str) -> Generator[Element]:
    """The document's root, which must not be used after the block."""
    root = xml.parse(data, what, charset)
    try:
        yield root
    finally:
        if len(data) > _LARGE:
            _free_in_steps(root)


def _free_in_steps(root: Element) -> None:
    """lxml frees a tree in one call, during which no other thread can run. So remove all that precedes each mark."""
    for mark in islice(root.iter(), _NODES_AT_ONCE, None, _NODES_AT_ONCE):
        while (parent := mark.getparent()) is not None:
            for _ in range(parent.index(mark)):
                del parent[0]
            mark = parent
