"""A logical device: it feeds messages and the time into a scheduler node, and carries out the node's actions."""

import asyncio
import time
from collections.abc import Callable, Sequence
from itertools import count

from ..messenger.link import Link
from ..model.job import public_id
from ..model.messages import Down, Status, Up
from ..scheduler.merging import Lookup, StoreResult
from ..scheduler.node import Node
from .duty import report_unexpected
from .leaf import STATUS_DELAY


class LogicalDevice:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.statuses: dict[str, Status] = {}
        """The latest status of this device and of each device below it, by its path from here."""
        self.complete = asyncio.Event()
        """Is set once every declared device below has made its offers."""
        self.to_cache: Callable[[Sequence[Lookup | StoreResult]], None] | None = None
        """Receives the node's requests to the cache. It answers lookups later, through `Node.from_cache`."""
        self._links: dict[str, Link[Up]] = {}
        self._send_up: Callable[[list[Up]], None] | None = None
        self._wake: asyncio.TimerHandle | None = None
        self._status_timer: asyncio.TimerHandle | None = None

    @property
    def busy(self) -> int:
        return len(self.node.active)

    def parent_found(self, send: Callable[[list[Up]], None]) -> None:
        self.node.parent_lost()  # This makes the node repeat its offers, which no parent has received.
        self._send_up = send
        send(list(self.statuses.values()))
        self.act()

    def parent_lost(self) -> None:
        self._send_up = None
        self.node.parent_lost()
        self.act()

    def from_parent(self, messages: list[Down]) -> None:
        now = time.time()
        for message in messages:
            self.node.from_parent(message, now)
        self.act()

    def child_joined(self, device: str, link: Link[Up], remote: bool) -> str:
        names = (device if replica == 1 else f"{device}#{replica}" for replica in count(1))
        name = next(name for name in names if name not in self._links)
        self._links[name] = link
        self.node.child_joined(name, device, remote)
        return name

    def from_child(self, name: str, messages: list[Up]) -> None:
        now = time.time()
        for message in messages:
            self.node.from_child(name, message, now)
        self.act()

    def child_lost(self, name: str) -> None:
        del self._links[name]
        self.node.child_lost(name, time.time())
        self.act()

    def act(self) -> None:
        """Carries out the node's actions. Call it after giving the node an event."""
        now, loop = time.time(), asyncio.get_running_loop()
        actions = self.node.actions(now)
        for job, error in actions.errors:
            report_unexpected(error, "scheduler", job=public_id(job))
        for name, messages in actions.down.items():
            self._links[name].send(messages)
        if actions.cache and self.to_cache:
            self.to_cache(actions.cache)
        if self._wake:
            self._wake.cancel()
        self._wake = loop.call_later(actions.wake - now, self.act) if actions.wake else None
        self._status_timer = self._status_timer or loop.call_later(STATUS_DELAY, self._report_status)
        if self.node.complete:
            self.complete.set()
        self._pass_up(actions.up)

    def _report_status(self) -> None:
        self._status_timer = None
        status = Status(
            device="",
            state="draining" if self.node.draining else "ready",
            operations=tuple(self.node.flows),
            busy=self.busy,
            queues=tuple(self.node.dispatcher.queues()),
        )
        if status != self.statuses.get(""):
            self._pass_up([status])

    def _pass_up(self, messages: list[Up]) -> None:
        for message in messages:
            if isinstance(message, Status):
                self._record_status(message)
        if self._send_up and messages:
            self._send_up(messages)

    def _record_status(self, status: Status) -> None:
        self.statuses[status.device] = status
        if status.state == "gone":  # The devices below it are gone too.
            gone = f"{status.device}/"
            self.statuses = {path: each for path, each in self.statuses.items() if not f"{path}/".startswith(gone)}
