"""Both ends of a link, joined by queues."""

import asyncio
from types import SimpleNamespace

import msgspec
import pytest

from oakgall.messenger.link import Link
from oakgall.model.document import Blob, Document
from oakgall.model.failure import INTERNAL_ERROR
from oakgall.model.messages import Down, Finish, Task, Up

TOO_LARGE = 10**30


def end(heard_type, incoming, outgoing):
    stream, heard = SimpleNamespace(read=incoming.get, write=outgoing.put), asyncio.Queue()
    link = Link(stream, msgspec.msgpack.Decoder(list[heard_type]), None)
    return SimpleNamespace(link=link, heard=heard, running=asyncio.create_task(link.run(heard.put_nowait)))


def ends():
    up, down = asyncio.Queue(), asyncio.Queue()
    return end(Up, up, down), end(Down, down, up)


def task(attempt, **params):
    return Task(attempt, 1, "default", "admin", 0, "probe", [], params)


def test_a_message_that_cannot_be_encoded_fails_only_its_task(caplog):
    async def main():
        parent, child = ends()
        parent.link.send([task(1), task(2, number=TOO_LARGE), task(3, text="\ud800"), task(4)])
        assert await child.heard.get() == [task(1), task(4)]
        for attempt in 2, 3:
            assert await parent.heard.get() == [Finish(attempt, failure=INTERNAL_ERROR)]
        child.link.send([Finish(1, [Document(("1",), "name", Blob("a" * 64, TOO_LARGE))]), Finish(4, [])])
        assert await parent.heard.get() == [Finish(1, failure=INTERNAL_ERROR), Finish(4, [])]

    asyncio.run(main())
    assert caplog.text.count("message cannot be encoded") == 3


def test_a_link_that_is_failed_ends_with_that_error():
    async def main():
        _, child = ends()
        child.link.fail(ZeroDivisionError())
        await child.running

    with pytest.raises(ZeroDivisionError):
        asyncio.run(main())
