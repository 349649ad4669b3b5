"""A function device: offers its function's operations, and runs each task in one of its slots.

Its credit is its number of slots, so that waiting work stays with its parent. Only while its tasks prove shorter than
a message's round trip does it ask for more to be sent ahead, and it gives those back as soon as one proves long.

Its spare slots take only tasks of a project that has none running here, so that one project's long tasks do not hold
another project up. The parent decides when to send such a task.
"""

import asyncio
from collections.abc import Callable
from math import ceil
from pathlib import Path

from msgspec.structs import replace

from ..model.function import Function
from ..model.messages import Down, Drain, Finish, Offer, Offers, Status, Task, Up, Withdraw
from ..topology.tree import Device
from .duty import report_unexpected
from .engine.process import wait_until_reaped
from .engine.protocol import EngineSetup
from .slot import Slot

_SHORT, _LONG = 0.0005, 0.05
"""Seconds that a task ran."""
_PROOF = 16
"""So many short tasks, with no long one between them, and tasks are sent ahead."""
_AHEAD = 256
"""The credit for each slot then."""
STATUS_DELAY = 0.25
"""Seconds for which changes that only people look at are gathered."""
_RETRY = 1
"""Seconds after an unexpected exception until the device acts again."""


class Leaf:
    def __init__(self, device: Device, function: Function, setup: EngineSetup, scratch: Path) -> None:
        self._device = device
        self._operations = tuple(operation.name for operation in function.operations)
        self._survey = function.survey(device.settings)
        self._language_packages = function.language_packages
        self._version = f"{function.name}/{self._survey.version}".replace(" ", "-")
        setup = replace(setup, code=str(device.folder))
        self._size, self._spare = (0, 0) if self._survey.missing else (device.slots, device.spare_slots)
        self._slots = [
            Slot(function, setup, scratch, self._version, self._done) for _ in range(self._size + self._spare)
        ]
        self._waiting: list[Task] = []
        self._finished: list[Finish] = []
        """Kept until the parent has been told, so that an exception loses none."""
        self._short_tasks = 0
        self._draining = False
        self._tell: Callable[[list[Up]], None] | None = None
        self._told_credit = self._told_status = self._told_full = None
        self._status_timer: asyncio.TimerHandle | None = None

    @property
    def busy(self) -> int:
        return sum(bool(slot.tasks) for slot in self._slots)

    async def stop(self) -> None:
        self._tell = None
        for slot in self._slots:
            slot.stop()
        await wait_until_reaped()

    def parent_found(self, tell: Callable[[list[Up]], None]) -> None:
        self._tell = tell
        self._told_credit = self._told_status = self._told_full = None
        self._act()

    def parent_lost(self) -> None:
        self._tell = None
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

    def _done(self, finishes: list[Finish]) -> None:
        for finish in finishes:
            if finish.ran > _LONG or not finish.ran:
                self._short_tasks = 0
            elif finish.ran < _SHORT:
                self._short_tasks += 1
        self._finished += finishes
        self._act()

    def _act(self, tell_status: bool = False) -> None:
        """Never raises, since it is called from timers and from engines' callbacks."""
        try:
            self._dispatch_and_tell(tell_status)
        except Exception as error:
            report_unexpected(error, "device", device=self._device.path)
            self._told_credit = self._told_status = self._told_full = None
            self._tell_status_in(_RETRY)

    def _dispatch_and_tell(self, tell_status: bool) -> None:
        ahead = self._short_tasks >= _PROOF
        if self._waiting and not self._draining:
            self._fill_slots(ahead)
        if self._draining or not ahead:
            self._finished += [Finish(task.attempt) for task in self._waiting]
            self._waiting.clear()
        if not self._tell:
            return
        messages: list[Up] = []
        credit = -1 if self._draining else self._size * (_AHEAD if ahead else 1)
        if credit != self._told_credit:
            self._told_credit = credit
            messages.append(self._offers(credit))
        messages += self._finished
        if messages:
            self._tell(messages)
            self._finished.clear()
        # Whether a slot is free decides `if-busy`, so that is told at once. The rest is only for people to see.
        if (full := self.busy >= self._size and not ahead) != self._told_full or tell_status:
            self._told_full = full
            self._tell_status()
        elif not self._status_timer:
            self._tell_status_in(STATUS_DELAY)

    def _tell_status_in(self, seconds: float) -> None:
        if self._status_timer:
            self._status_timer.cancel()
        self._status_timer = asyncio.get_running_loop().call_later(seconds, self._act, True)

    def _fill_slots(self, ahead: bool) -> None:
        free = sorted((slot for slot in self._slots if not slot.tasks), key=lambda slot: not slot.engine)
        ordinary = max(0, len(free) - self._spare)
        for place, slot in enumerate(free[:ordinary]):
            if self._waiting and not slot.tasks:
                count = ceil(len(self._waiting) / (ordinary - place)) if ahead else 1
                tasks, self._waiting = self._waiting[:count], self._waiting[count:]
                slot.begin(tasks)
        for spare in free[ordinary:] if self._waiting else ():
            running = {slot.tasks[0].project for slot in self._slots if slot.tasks}
            place = next((place for place, task in enumerate(self._waiting) if task.project not in running), None)
            if place is None:
                break
            if not spare.tasks:
                spare.begin([self._waiting.pop(place)])

    def _offers(self, credit: int) -> Offers:
        if self._draining:
            return Offers([], complete=False)
        offer = Offer(
            operations=self._operations,
            slots=self._size,
            spare_slots=self._spare,
            credit=credit,
            labels=self._device.labels,
            languages=self._survey.languages,
            language_packages=self._language_packages,
            version=self._version,
            missing=self._survey.missing,
        )
        return Offers([offer], complete=True)

    def _tell_status(self) -> None:
        if self._status_timer:
            self._status_timer.cancel()
        self._status_timer = None
        state = "unusable" if self._survey.missing else "draining" if self._draining else "ready"
        engines = tuple(slot.engine.pid for slot in self._slots if slot.engine)
        status = Status("", state, self._operations, self._size, self.busy, engines, note=self._survey.missing)
        if self._tell and status != self._told_status:
            self._told_status = status
            self._tell([status])
