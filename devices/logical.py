"""The asyncio shell around a scheduler node: it passes messages in and carries the actions out."""

import asyncio
import time
from collections.abc import Callable
from itertools import count

from ..messenger.link import Link
from ..model.job import public_id
from ..model.messages import Down, Status, Up
from ..scheduler.node import Node
from .duty import report_unexpected
from .leaf import STATUS_DELAY


class LogicalDevice:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.statuses: dict[str, Status] = {}
        """The latest of this device and of all below it, by their paths from here."""
        self.complete = asyncio.Event()
        """Set once every declared device below has been heard."""
        self._links: dict[str, Link[Up]] = {}
        self._tell: Callable[[list[Up]], None] | None = None
        self._wake: asyncio.TimerHandle | None = None
        self._status_timer: asyncio.TimerHandle | None = None

    @property
    def busy(self) -> int:
        return len(self.node.active)

    def parent_found(self, tell: Callable[[list[Up]], None]) -> None:
        self.node.parent_lost()  # Forgets what it offered to nobody in the meantime.
        self._tell = tell
        tell(list(self.statuses.values()))
        self.act()

    def parent_lost(self) -> None:
        self._tell = None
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
        """Carry out whatever the node wants done after what it was told."""
        now, loop = time.time(), asyncio.get_running_loop()
        actions = self.node.actions(now)
        for job, error in actions.errors:
            report_unexpected(error, "scheduler", job=public_id(job))
        for name, messages in actions.down.items():
            self._links[name].send(messages)
        if self._wake:
            self._wake.cancel()
        self._wake = loop.call_later(actions.wake - now, self.act) if actions.wake else None
        self._status_timer = self._status_timer or loop.call_later(STATUS_DELAY, self._tell_status)
        if self.node.complete:
            self.complete.set()
        self._pass_up(actions.up)

    def _tell_status(self) -> None:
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
                self._note(message)
        if self._tell and messages:
            self._tell(messages)

    def _note(self, status: Status) -> None:
        self.statuses[status.device] = status
        if status.state == "gone":  # And with it, all below it.
            gone = f"{status.device}/"
            self.statuses = {path: each for path, each in self.statuses.items() if not f"{path}/".startswith(gone)}
