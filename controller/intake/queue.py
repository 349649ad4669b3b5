"""Serves a queue table in another system's database.

A row goes through five steps, each of which is one commit:

1. In the table, it gets the service's name.
2. In the task database, it becomes part of a claim, which has a new CmdId.
3. The claim's command is submitted.
4. In the table, once the job has ended, the row goes and its follow-up rows and status come.
5. In the task database, the claim goes.

After a crash or any error, the service forgets what it knew and reads both databases. A held row without a claim goes
on at 2, a claim with its rows at 3, where the CmdId joins the job if there is one, and a claim without rows at 5.
"""

import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import Connection

from ...devices.functions.transfer.database import ForeignDatabase
from ...devices.functions.transfer.places import Down, Refused, fault_of
from ...model.command import Command, Input
from ...model.failure import Failure, Fault
from ...model.renditions import ObjectStatus
from ...topology.intake import QueueSection
from ...topology.reader import expand
from ..core import Core
from ..database import settings
from ..database.records import JobRecord
from ..renditions import Renditions
from . import claims
from .claims import Claim
from .clerk import Clerk, on_thread
from .held import Held
from .queue_table import QueueTable, Row
from .status_table import StatusTable, TextState

T = TypeVar("T")

_LONGEST_REST = 600
_POLLS_PER_AUDIT = 30
_MOST_RETRYING = 500
"""Objects that take no room while they are retried. A few must not stop the queue, nor an outage claim all of it."""


class QueueService:
    _table: QueueTable
    _status: StatusTable | None

    def __init__(self, core: Core, section: QueueSection, renditions: Renditions) -> None:
        self._core = core
        self._section = section
        self._renditions = renditions
        self._clerk = Clerk(core, section)
        self._held: dict[str, Held] = {}
        self._states: dict[str, TextState] = {}
        self._trusted = False
        self._next_audit = 0.0
        try:
            self._database = ForeignDatabase(expand(section.url))
        except Refused as error:
            raise fault_of(error, "queue", section.table) from None
        if section.status:
            renditions.on_state.append(self._note_state)

    async def run(self) -> None:
        await self._clerk.keep(self._round)

    async def _round(self) -> float:
        trusted, self._trusted = self._trusted, False
        if not (trusted and await self._audit()):
            await self._recover()
        self._take_endings()
        await self._finish([held for held in self._held.values() if held.over])
        contended = not await self._claim()
        await self._start()
        await self._steer()
        self._trusted = True
        return 0 if contended or any(held.over for held in self._held.values()) else self._section.poll

    async def _audit(self) -> bool:
        """Whether we know all rows that bear our name. A controller may claim some as it is being replaced."""
        if time.monotonic() < self._next_audit:
            return True
        self._next_audit = time.monotonic() + _POLLS_PER_AUDIT * self._section.poll
        known = {row for held in self._held.values() for row in held.rows}
        return all(row.id in known for row in await self._in_table(self._table.held))

    async def _recover(self) -> None:
        made_up = await self._core.database.write(settings.first_value, "service", f"oakgall-{secrets.token_hex(4)}")
        rows = await self._in_table(self._open, expand(self._section.service) or made_up)
        known = await self._core.database.read(claims.load, self._clerk.requester.name)
        ids = {(row.id, row.key) for row in rows}
        live = [claim for claim in known if any((row, claim.key) in ids for row in claim.rows)]
        await self._core.database.write(claims.remove, [claim for claim in known if claim not in live])
        self._clerk.endings()  # The jobs are read anew.
        jobs = await self._clerk.accepted([claim.cmd_id for claim in live])
        self._held = {row.key: Held(row.stored_key) for row in rows}
        for claim in live:
            self._held[claim.key].claim, self._held[claim.key].job = claim, jobs.get(claim.cmd_id)
        claimed = {row for claim in live for row in claim.rows}
        self._hold(row for row in rows if row.id not in claimed)

    def _open(self, connection: Connection, service: str) -> list[Row]:
        self._table = QueueTable(connection, self._section, service)
        self._status = self._section.status and StatusTable(connection, self._section.status)
        for complaint in self._table.complaints(connection):
            self._clerk.log.warning(complaint)
        return self._table.held(connection)

    def _take_endings(self) -> None:
        ended = self._clerk.endings()
        for held in self._held.values():
            if isinstance(held.job, JobRecord):
                held.job = ended.get(held.job.id, held.job)

    async def _finish(self, over: Sequence[Held]) -> None:
        done = [held.claim for held in over if held.claim]
        made = await self._gather_states(over)
        states, self._states = list(self._states.values()), {}
        if not (done or states):
            return

        def write(connection: Connection) -> None:
            self._table.remove(connection, (row for claim in done for row in claim.rows))
            self._table.follow_up(connection, [(each.key, each.made, each.page_count) for each in made])
            if self._status:
                self._status.write(connection, states)
            connection.commit()

        await self._in_table(write)
        await self._core.database.write(claims.remove, done)
        for claim in done:
            held = self._held.pop(claim.key)
            self._hold(held.waiting)

    async def _gather_states(self, over: Sequence[Held]) -> list[ObjectStatus]:
        """Note the state that each job leaves its object in. Returns those that are to be followed up."""
        section = self._section
        ended = {held.claim.key: held for held in over if held.claim and not held.to_be_deleted}
        summaries: dict[str, ObjectStatus] = {}
        if ended and (section.status or section.follow_ups):
            summaries = await self._renditions.summaries(section.project, section.source, list(ended))
        for key, held in ended.items():
            summary = summaries.get(key)
            state = TextState(key, summary.state, summary.reason, summary.page_count) if summary else None
            if held.failure:
                self._clerk.log.warning("a row has failed", key=key, reason=held.failure.message)
                if not (state and state.state == "done"):  # A thumbnail that fails leaves the text as it is.
                    state = TextState(key, "failed", held.failure.message, state and state.pages)
            self._states[key] = state or TextState(key, "none")
        return list(summaries.values())

    async def _claim(self) -> bool:
        """False if another service got in the way."""
        room = self._section.rows_per_slot * max(1, self._free_slots())
        busy = [held.priority for held in self._held.values() if not held.retries]
        busy += [held.priority for held in self._held.values() if held.retries][_MOST_RETRYING:]
        keys = {held.stored_key for held in self._held.values()}

        def claim(connection: Connection) -> list[Row] | None:
            for name, queue in sorted(self._section.queues.items(), key=lambda item: -item[1].priority):
                # Less urgent work takes no room, so that a new row overtakes a backfill however slow its jobs are.
                if (most := room - sum(priority >= queue.priority for priority in busy)) > 0:
                    new = set(self._table.next_keys(connection, name, most)) - keys
                    busy.extend([queue.priority] * len(new))
                    keys.update(new)
            if rows := self._table.claim(connection, keys):
                connection.commit()
            return rows

        rows = await self._in_table(claim)
        self._hold(rows or ())
        return rows is not None

    def _free_slots(self) -> int:
        operations = self._core.admission.catalogue.find("rendition")[1].leaves
        statuses = self._core.root.device.statuses.values()
        serving = (each for each in statuses if each.state == "ready" and operations.intersection(each.operations))
        return sum(max(0, each.slots - each.busy) for each in serving)

    def _hold(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._held.setdefault(row.key, Held(row.stored_key)).waiting.append(row)

    async def _start(self) -> None:
        if new := [held.begin() for held in self._held.values() if not held.claim]:
            await self._core.database.write(claims.add, self._section.project, self._clerk.requester.name, new)
        if unsent := [held.claim for held in self._held.values() if held.claim and not held.job]:
            await self._submit(unsent)

    async def _submit(self, unsent: Sequence[Claim]) -> None:
        answer = await self._clerk.submit([self._command(claim) for claim in unsent])
        for place, claim in enumerate(unsent):
            if isinstance(answer, Failure) and len(unsent) > 1:
                await self._submit([claim])  # So that a bad key fails alone.
            else:
                self._held[claim.key].job = answer if isinstance(answer, Failure) else answer[place]

    def _command(self, claim: Claim) -> Command:
        params = [("mode", "async"), ("project", self._section.project), ("priority", str(claim.priority))]
        taken = self._core.admission.catalogue.find(claim.action)[1].parameters
        params += [(name, text) for name, text in self._section.params.items() if name in taken]
        return Command(claim.action, claim.cmd_id, params, [Input("", source=self._section.source, key=claim.key)])

    async def _steer(self) -> None:
        """Cancel work on objects that are to be deleted, and retry after outages."""
        for key, held in self._held.items():
            if not isinstance(held.job, JobRecord):
                continue
            if held.to_be_deleted and not held.job.ended:
                with suppress(Fault):  # It has ended meanwhile, or the next round will do.
                    await self._core.jobs.cancel(held.job)
            elif held.failure and held.resting and not held.retry_at:
                self._states[key] = TextState(key, "pending", held.failure.message)
                held.retry_at = time.monotonic() + min(10 * self._section.poll * 2**held.retries, _LONGEST_REST)
            elif held.resting and held.retry_at <= time.monotonic():
                held.retries, held.retry_at = min(held.retries + 1, 16), 0
                # A job that has expired meanwhile is submitted anew.
                job = next(iter(await self._core.jobs.refreshed([held.job.id])), None)
                held.job = await self._core.jobs.retry(job, []) if job and job.state == "failed" else job

    def _note_state(self, project: str, status: ObjectStatus) -> None:
        if (project, status.source) == (self._section.project, self._section.source) and status.key in self._held:
            self._states[status.key] = TextState(status.key, status.state, status.reason, status.page_count)
            self._clerk.alarm.ring()

    async def _in_table(self, work: Callable[..., T], *arguments: object) -> T:
        def connected() -> T:
            with self._database.connected() as connection:
                return work(connection, *arguments)

        try:
            return await on_thread(connected)
        except (Down, Refused) as error:
            raise fault_of(error, "queue", self._section.table) from None
