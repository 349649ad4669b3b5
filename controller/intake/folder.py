"""Serves a jobs folder: takes what has arrived, submits it, and answers in the folders beside it."""

import asyncio
import time
from collections import deque
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...devices.functions.transfer.places import Down, Refused
from ...model.failure import Failure, Fault
from ...topology.intake import FolderSection
from ..core import Core
from ..database.records import JobRecord
from .arrivals import Arrivals, Look, Unusable, look
from .clerk import Clerk, on_thread
from .outbox import Outbox
from .ticket import Ticket

_AT_ONCE = 50
"""Arrivals taken between two looks at the jobs that have ended."""


@dataclass(eq=False)
class Subtask:
    ticket: Ticket
    jobs: dict[int, JobRecord] = field(default_factory=dict[int, JobRecord])
    unended: int = 0
    refusal: Failure | None = None


class JobsFolder:
    def __init__(self, core: Core, section: FolderSection) -> None:
        self._core = core
        self._section = section
        self._clerk = Clerk(core, section)
        self._arrivals = Arrivals(section)
        self._outbox = Outbox(section, core.store)
        self._next_look = 0.0
        self._settled = deque[tuple[Path, Look]]()
        self._unsent = deque[Ticket]()
        self._by_job: dict[int, list[Subtask]] = {}
        self._over: list[Subtask] = []
        self._stuck: list[Subtask] = []
        self._troubles: dict[Path, str] = {}

    async def run(self) -> None:
        await self._clerk.keep(self._round)

    async def _round(self) -> float:
        self._take_endings()
        await on_thread(self._tend)
        for _ in range(len(self._unsent)):
            await self._submit(self._unsent[0])
            self._unsent.popleft()
        return 0 if self._settled or self._over else self._next_look - time.monotonic()

    def _take_endings(self) -> None:
        for job in self._clerk.endings().values():
            for subtask in self._by_job.pop(job.id, ()):
                subtask.jobs[job.id] = job
                subtask.unended -= 1
                if not subtask.unended:
                    self._over.append(subtask)

    def _tend(self) -> None:
        """All that touches the folders, on a thread."""
        while self._over:
            self._answer(self._over.pop(0))
        if not self._settled and time.monotonic() >= self._next_look:
            self._look()
        while self._settled and len(self._unsent) < _AT_ONCE:
            path, as_settled = self._settled.popleft()
            with self._reporting(path), suppress(FileNotFoundError):
                if look(path, self._section.marker) == as_settled:
                    self._unsent.append(Ticket.take(self._section, path))

    def _look(self) -> None:
        if not self._next_look:
            self._section.path.mkdir(parents=True, exist_ok=True)
        if not (self._unsent or self._by_job or self._stuck):
            self._unsent += Ticket.left_over(self._section)
        self._next_look = time.monotonic() + self._section.poll
        self._over, self._stuck = self._stuck, []
        self._settled += self._arrivals.settled()
        for path, trouble in self._arrivals.troubles.items():
            self._report(path, trouble)

    async def _submit(self, ticket: Ticket) -> None:
        subtask = Subtask(ticket)
        answer = await self._jobs_for(ticket)
        if isinstance(answer, Failure):
            subtask.refusal = answer
        else:
            subtask.jobs = {job.id: job for job in answer}
        for job in subtask.jobs.values():
            if not job.ended:
                subtask.unended += 1
                self._by_job.setdefault(job.id, []).append(subtask)
        if not subtask.unended:
            self._over.append(subtask)

    async def _jobs_for(self, ticket: Ticket) -> list[JobRecord] | Failure:
        with self._core.store.hold():
            try:
                commands = await asyncio.to_thread(ticket.read, self._core.store, self._core.topology.declared.limits)
            except Fault as fault:
                if fault.failure.blame == "passing":
                    raise
                return fault.failure
            except (FileNotFoundError, PermissionError) as error:
                return Failure("bad-command", f"'{ticket.name}' cannot be read: {error.strerror}.", "Send it again.")
            answer = await self._clerk.submit(commands) if commands else []
        cmd_ids = [command.cmd_id or "" for command in commands]
        if isinstance(answer, Failure) and any(cmd_id.startswith(ticket.id) for cmd_id in cmd_ids):
            earlier = await self._clerk.accepted(cmd_ids)
            if earlier.keys() == set(cmd_ids):
                return list(earlier.values())
        return answer

    def _answer(self, subtask: Subtask) -> None:
        """A subtask that cannot be answered keeps its input, and is tried again at each look."""
        ticket = subtask.ticket
        self._stuck.append(subtask)
        with self._reporting(ticket.arrival):
            if not ticket.folder.exists():
                self._clerk.log.warning("an input was removed before it was answered", name=ticket.name)
            elif ticket.has_changed():
                ticket.give_back()
            else:
                if subtask.refusal:
                    self._outbox.refuse(ticket, subtask.refusal)
                else:
                    self._outbox.answer(ticket, list(subtask.jobs.values()))
                ticket.discard()
            self._stuck.pop()

    @contextmanager
    def _reporting(self, path: Path) -> Generator[None]:
        try:
            yield
        except (OSError, Fault, Unusable, Down, Refused) as error:
            self._report(path, str(error))

    def _report(self, path: Path, trouble: str) -> None:
        if self._troubles.get(path) != trouble:
            self._troubles[path] = trouble
            self._clerk.log.error("an input stays where it is", path=ascii(str(path)), reason=trouble)
