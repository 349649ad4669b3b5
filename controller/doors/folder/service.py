"""Serves a jobs folder: takes the inputs that have arrived, submits them, and writes the answers.

Each step has to wait for the disk, so it handles a group of inputs at a time.
"""

import os
import time
from collections import defaultdict, deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from ....devices.duty import ItemGuard, report_unexpected
from ....model.command import Command
from ....model.failure import INTERNAL_ERROR, Failure, Fault
from ....storage.connectors.connector import Refused, Unavailable
from ....storage.no_follow import UnusablePath, open_folder
from ....topology.intake import FolderSection
from ....topology.reader import expand_variables
from ...database.records import JobRecord
from ...jobs.services import JobServices
from ..polling import PollingService, finish_on_thread
from .arrivals import Arrivals, Snapshot, snapshot
from .commands import read_commands
from .outbox import Outbox
from .ticket import Ticket

_GROUP_SIZE = 200
_READING_SECONDS = 0.5
"""After this time a group is submitted even if it is not full, so that large files do not wait for each other."""
_DISK_THREADS = 8
_EXPECTED_ERRORS = (Fault, OSError, UnusablePath, Unavailable, Refused)


class FolderService(PollingService):
    def __init__(self, services: JobServices, section: FolderSection) -> None:
        super().__init__(services, section)
        self._section = section
        self._arrivals = Arrivals(section)
        self._outbox = Outbox(section, services.store)
        self._next_scan = 0.0
        self._logged: dict[Path, str] = {}
        # Each input is in one of these collections, and moves through them in this order.
        self._ready = deque[tuple[Path, Snapshot]]()
        self._unsubmitted: dict[Ticket, None] = {}
        self._unreadable: list[Ticket] = []
        """These had an error that may be temporary. They are tried again at each scan."""
        self._by_job = defaultdict[int, list[Ticket]](list)
        self._unanswered: list[Ticket] = []
        self._unanswerable: list[Ticket] = []
        """Their answers could not be written. They are tried at each scan, and run again if their jobs expire."""

    async def _run_round(self) -> float:
        for job in self._take_ended_jobs().values():
            for ticket in self._by_job.pop(job.id, ()):
                self._record_ended_job(ticket, job)
        if self._unanswered:
            await finish_on_thread(self._answer_all)
        if not self._ready and time.monotonic() >= self._next_scan:
            await finish_on_thread(self._scan)
        if self._ready and not self._unsubmitted:
            await finish_on_thread(self._take_group)
        if self._unsubmitted:
            await self._submit_group()
        return 0 if self._ready or self._unsubmitted or self._unanswered else self._next_scan - time.monotonic()

    def _scan(self) -> None:
        if not self._next_scan:
            self._create_folder()
        if not (self._unsubmitted or self._unreadable or self._by_job or self._unanswerable):
            self._unsubmitted = dict.fromkeys(Ticket.left_over(self._section))
            self._outbox.reserve_labels(self._unsubmitted)
        self._next_scan = time.monotonic() + self._section.poll
        self._unsubmitted |= dict.fromkeys(self._unreadable)
        self._unreadable.clear()
        while self._unanswerable:
            ticket = self._unanswerable.pop()
            if ticket.has_expired():
                self._unsubmitted[ticket.unread_copy()] = None
            else:
                self._unanswered.append(ticket)
        self._ready += self._arrivals.scan()
        self._logged = {path: problem for path, problem in self._logged.items() if os.path.lexists(path)}
        for path, error in self._arrivals.problems.items():
            self._log_once(path, error)

    def _create_folder(self) -> None:
        section = self._section
        for path in section.path, section.results, section.errors, section.originals:
            expand_variables(str(path))  # This rejects a variable that is not set.
        section.path.mkdir(parents=True, exist_ok=True)

    def _take_group(self) -> None:
        with open_folder(self._section.path) as folder:
            while self._ready and len(self._unsubmitted) < _GROUP_SIZE:
                path, files = self._ready.popleft()
                with self._logging_problems(path), suppress(FileNotFoundError):
                    if snapshot(folder, path.name, self._section.marker) == files:
                        self._unsubmitted[Ticket.take(self._section, path)] = None
        with ThreadPoolExecutor(_DISK_THREADS) as pool:  # Unsynced, an input could reappear after a power failure.
            pool.map(self._sync, self._unsubmitted)

    def _sync(self, ticket: Ticket) -> None:
        with self._logging_problems(ticket.arrival):
            ticket.sync()

    async def _submit_group(self) -> None:
        with self._services.store.hold():
            commands, refused = await finish_on_thread(self._read_group)
            for ticket, failure in refused.items():
                self._record_submission(ticket, failure)
            async for ticket, outcome in self._submit_each(commands):
                is_refused = isinstance(outcome, Failure)
                earlier = await self._jobs_before_crash(ticket, commands[ticket]) if is_refused else []
                if not all(map(_has_inputs_of, earlier, commands[ticket])):
                    ticket.files = []  # Its jobs had other inputs, so it counts as changed.
                self._record_submission(ticket, earlier or outcome)

    def _read_group(self) -> tuple[dict[Ticket, list[Command]], dict[Ticket, Failure]]:
        commands: dict[Ticket, list[Command]] = {}
        refused: dict[Ticket, Failure] = {}
        store, limits = self._services.store, self._services.topology.declared.limits
        deadline = time.monotonic() + _READING_SECONDS
        for ticket in list(islice(self._unsubmitted, _GROUP_SIZE)):
            try:
                with ItemGuard(self.duty.name, path=ascii(str(ticket.arrival))) as guard:
                    commands[ticket] = read_commands(ticket, store, limits)
                if guard.failure:
                    refused[ticket] = guard.failure
            except (Fault, OSError) as outage:  # It may affect only this file, as a bad disk block does.
                self._log_once(ticket.arrival, outage)
                del self._unsubmitted[ticket]
                self._unreadable.append(ticket)
            if time.monotonic() > deadline:
                break
        return commands, refused

    async def _jobs_before_crash(self, ticket: Ticket, commands: list[Command]) -> list[JobRecord]:
        """Returns the ticket's earlier jobs. Only CmdIds that were generated for it prove that they are its own."""
        cmd_ids = [command.cmd_id or "" for command in commands]
        if not any(cmd_id.startswith(ticket.id) for cmd_id in cmd_ids):
            return []
        earlier = await self._earlier_jobs(cmd_ids)
        return [earlier[cmd_id] for cmd_id in cmd_ids] if earlier.keys() == set(cmd_ids) else []

    def _record_submission(self, ticket: Ticket, outcome: list[JobRecord] | Failure) -> None:
        del self._unsubmitted[ticket]
        if isinstance(outcome, Failure):
            ticket.refusal = outcome
        else:
            ticket.jobs = {job.id: job for job in outcome}
            ticket.unfinished = {job.id for job in outcome if not job.ended}
        for job_id in ticket.unfinished:
            self._by_job[job_id].append(ticket)
        if not ticket.unfinished:
            self._unanswered.append(ticket)

    def _record_ended_job(self, ticket: Ticket, job: JobRecord) -> None:
        ticket.jobs[job.id] = job
        ticket.unfinished.remove(job.id)
        if not ticket.unfinished:
            self._unanswered.append(ticket)

    def _answer_all(self) -> None:
        tickets, self._unanswered = self._unanswered, []
        with ThreadPoolExecutor(_DISK_THREADS) as pool:
            answered = list(pool.map(self._answer, tickets))
        self._unanswerable += (ticket for ticket, done in zip(tickets, answered, strict=True) if not done)

    def _answer(self, ticket: Ticket) -> bool:
        try:
            if not os.path.lexists(ticket.arrival):
                self._log.warning("an input was removed before it was answered", name=ticket.name)
            elif ticket.has_changed():
                ticket.put_back()
            else:
                self._outbox.answer(ticket)
                ticket.discard()
        except Exception as error:
            self._log_once(ticket.arrival, error)
            if not isinstance(error, _EXPECTED_ERRORS):  # The next try returns the input to its sender.
                ticket.refusal = INTERNAL_ERROR
            return False
        return True

    @contextmanager
    def _logging_problems(self, path: Path) -> Generator[None]:
        try:
            yield
        except Exception as error:  # One input must not block the others.
            self._log_once(path, error)

    def _log_once(self, path: Path, error: Exception) -> None:
        """Logs a problem unless it was the last one logged for this path. Each scan would find it again."""
        if self._logged.get(path) == str(error):
            return
        self._logged[path] = str(error)
        if isinstance(error, _EXPECTED_ERRORS):
            self._log.error("an input stays where it is", path=ascii(str(path)), reason=str(error))
        else:
            report_unexpected(error, self.duty.name, path=ascii(str(path)))


def _has_inputs_of(job: JobRecord, command: Command) -> bool:
    sent = {each.file for each in command.inputs if not each.asset}
    return sent <= {document.file for document in job.command.documents}
