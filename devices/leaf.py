"""A function device, which offers its function's operations and runs each task in one of its slots.

Its credit is normally its number of slots, so that waiting work stays with its parent. While its tasks are shorter than
a message's round trip, it asks for more tasks to be sent ahead. It returns those as soon as one task runs long.

A spare slot takes only a task of a project that has no task running here, so that one project's long tasks do not block
another project. The parent decides when to send such a task.
"""

import asyncio
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from math import ceil
from pathlib import Path

from ..model.function import Function
from ..model.messages import Down, Drain, Finish, Offer, Offers, Status, Task, Up, Withdraw
from ..topology.tree import Device
from .duty import report_unexpected
from .engine.process import wait_until_reaped
from .engine.protocol import EngineSetup
from .slot import Slot

_SHORT_TASK, _LONG_TASK = 0.0005, 0.05
"""The run times, in seconds, below which a task is short and above which it is long."""
_SHORT_TASKS_NEEDED = 16
"""After this many short tasks with no long one among them, the device asks for tasks to be sent ahead."""
_CREDIT_AHEAD = 256
"""The credit for each slot while tasks are sent ahead."""
STATUS_DELAY = 0.25
"""Seconds for which status changes are collected, if they do not affect scheduling."""
_RETRY_DELAY = 1
"""Seconds to wait after an unexpected exception before the device acts again."""


class Leaf:
    def __init__(self, device: Device, function: Function, setup: EngineSetup, scratch: Path) -> None:
        self._device = device
        self._operations = tuple(operation.name for operation in function.operations)
        self._survey = function.survey(device.settings)
        self._language_packages = function.language_packages
        self._version = f"{function.name}/{self._survey.version or _code_checksum(function)}".replace(" ", "-")
        self._slot_count, self._spare_count = (0, 0) if self._survey.missing else (device.slots, device.spare_slots)
        self._slots = [
            Slot(function, setup, scratch, self._version, self._on_finished)
            for _ in range(self._slot_count + self._spare_count)
        ]
        self._waiting: list[Task] = []
        self._finished: list[Finish] = []
        """The results are kept until they have been sent, so that an exception loses none."""
        self._short_tasks = 0
        self._draining = False
        self._send: Callable[[list[Up]], None] | None = None
        self._sent_credit = self._sent_status = self._sent_full = None
        self._status_timer: asyncio.TimerHandle | None = None

    @property
    def busy(self) -> int:
        return sum(bool(slot.tasks) for slot in self._slots)

    async def stop(self) -> None:
        self._send = None
        for slot in self._slots:
            slot.stop()
        await wait_until_reaped()

    def parent_found(self, send: Callable[[list[Up]], None]) -> None:
        self._send = send
        self._sent_credit = self._sent_status = self._sent_full = None
        self._act()

    def parent_lost(self) -> None:
        self._send = None
        self._waiting.clear()
        self._finished.clear()
        for slot in self._slots:
            if slot.tasks:
                slot.stop()

    def from_parent(self, messages: list[Down]) -> None:
        for message in messages:
            match message:
                case Task():
                    self._waiting.append(message)
                case Withdraw() if any(task.attempt == message.attempt for task in self._waiting):
                    self._waiting = [task for task in self._waiting if task.attempt != message.attempt]
                    self._finished.append(Finish(message.attempt))
                case Withdraw(graceful=False):
                    for slot in self._slots:
                        slot.withdraw(message.attempt)
                case Drain():
                    self._draining = message.draining
                case _:  # A running task is left to finish, and the other messages are for logical devices.
                    pass
        self._act()

    def _on_finished(self, finishes: list[Finish]) -> None:
        for finish in finishes:
            if finish.ran > _LONG_TASK or not finish.ran:
                self._short_tasks = 0
            elif finish.ran < _SHORT_TASK:
                self._short_tasks += 1
        self._finished += finishes
        self._act()

    def _act(self, send_status: bool = False) -> None:
        """Starts waiting tasks and updates the parent. It never raises, because timers and engine callbacks call it."""
        try:
            self._dispatch_and_send(send_status)
        except Exception as error:
            report_unexpected(error, "device", device=self._device.path)
            self._sent_credit = self._sent_status = self._sent_full = None
            self._send_status_in(_RETRY_DELAY)

    def _dispatch_and_send(self, send_status: bool) -> None:
        ahead = self._short_tasks >= _SHORT_TASKS_NEEDED
        if self._waiting and not self._draining:
            self._fill_slots(ahead)
        if self._draining or not ahead:
            self._finished += [Finish(task.attempt) for task in self._waiting]
            self._waiting.clear()
        if not self._send:
            return
        messages: list[Up] = []
        credit = -1 if self._draining else self._slot_count * (_CREDIT_AHEAD if ahead else 1)
        if credit != self._sent_credit:
            self._sent_credit = credit
            messages.append(self._offers(credit))
        messages += self._finished
        if messages:
            self._send(messages)
            self._finished.clear()
        # `if-busy` depends on whether a slot is free, so that change is sent at once. Other changes are only displayed.
        if (full := self.busy >= self._slot_count and not ahead) != self._sent_full or send_status:
            self._sent_full = full
            self._send_status()
        elif not self._status_timer:
            self._send_status_in(STATUS_DELAY)

    def _send_status_in(self, seconds: float) -> None:
        if self._status_timer:
            self._status_timer.cancel()
        self._status_timer = asyncio.get_running_loop().call_later(seconds, self._act, True)

    def _fill_slots(self, ahead: bool) -> None:
        free = sorted((slot for slot in self._slots if not slot.tasks), key=lambda slot: not slot.engine)
        ordinary = max(0, len(free) - self._spare_count)
        for index, slot in enumerate(free[:ordinary]):
            if self._waiting and not slot.tasks:
                count = ceil(len(self._waiting) / (ordinary - index)) if ahead else 1
                tasks, self._waiting = self._waiting[:count], self._waiting[count:]
                slot.begin(tasks)
        for spare in free[ordinary:] if self._waiting else ():
            running = {slot.tasks[0].project for slot in self._slots if slot.tasks}
            index = next((index for index, task in enumerate(self._waiting) if task.project not in running), None)
            if index is None:
                break
            if not spare.tasks:
                spare.begin([self._waiting.pop(index)])

    def _offers(self, credit: int) -> Offers:
        if self._draining:
            return Offers([], complete=False)
        offer = Offer(
            operations=self._operations,
            slots=self._slot_count,
            spare_slots=self._spare_count,
            credit=credit,
            labels=self._device.labels,
            languages=self._survey.languages,
            language_packages=self._language_packages,
            version=self._version,
            missing=self._survey.missing,
        )
        return Offers([offer], complete=True)

    def _send_status(self) -> None:
        if self._status_timer:
            self._status_timer.cancel()
        self._status_timer = None
        state = "unusable" if self._survey.missing else "draining" if self._draining else "ready"
        engines = tuple(slot.engine.pid for slot in self._slots if slot.engine)
        status = Status("", state, self._operations, self._slot_count, self.busy, engines, note=self._survey.missing)
        if self._send and status != self._sent_status:
            self._sent_status = status
            self._send([status])


def _code_checksum(function: Function) -> str:
    """Stands in for a version, so that the cache does not return the results of a function's earlier code."""
    modules = sorted({operation.code.partition(":")[0] for operation in function.operations})
    code = b""
    for module in modules:
        with suppress(ImportError, OSError):  # The engine reports a module that it cannot import.
            code += Path(spec.origin).read_bytes() if (spec := find_spec(module)) and spec.origin else b""
    return f"{zlib.crc32(code):08x}"
