"""Serves a queue table in another system's database.

A row goes through five steps, each of which is one commit:

1. The service writes its name into the row's owner column.
2. It records a claim for the row in the task database, with a new CmdId.
3. It submits the claim's command.
4. Once the job has ended, it deletes the row, and writes the follow-up rows and the status.
5. It deletes the claim from the task database.

After a crash or an outage, the service rebuilds its state from both databases. An owned row without a claim continues
at step 2. A claim with rows continues at step 3, where its CmdId finds any existing job. A claim without rows continues
at step 5.

Each step handles all objects together. If that fails, it handles them one by one, so that one row cannot stop the
others. An object whose command is rejected fails. If the table refuses to update or delete its rows, it is tried again.
"""

import secrets
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress

from msgspec.structs import replace

from ....devices.duty import ItemGuard, is_outage
from ....model.command import Command, Input
from ....model.failure import Failure, Fault
from ....model.renditions import ObjectStatus
from ....storage.connectors.connector import check_key
from ....topology.intake import QueueSection
from ....topology.reader import expand_variables
from ...database import settings
from ...jobs.services import JobServices
from ...renditions.service import Renditions
from ..polling import PollingService, finish_on_thread
from . import claims
from .back_off import BackOff, retry_time
from .claimed_object import ClaimedObject
from .claims import Claim
from .database import QueueDatabase
from .queue_table import QueueRow

_POLLS_PER_AUDIT = 30
_MAX_RETRYING = 500
"""This many objects can wait for a retry without blocking new ones. Without a limit, an outage claims every row."""


class QueueService(PollingService):
    def __init__(self, services: JobServices, section: QueueSection, renditions: Renditions) -> None:
        super().__init__(services, section)
        self._section = section
        self._renditions = renditions
        self._database = QueueDatabase(section)
        self._owner_name = ""
        self._objects: dict[str, ClaimedObject] = {}
        self._interim_statuses: dict[str, ObjectStatus] = {}
        """The statuses of unfinished objects that are still to be written to the status table."""
        self._unclaimable = BackOff(section.poll)
        self._unremovable = BackOff(section.poll)
        self._warnings: list[str] = []
        self._last_round_completed = False
        self._next_audit = 0.0

    async def _run_round(self) -> float:
        completed, self._last_round_completed = self._last_round_completed, False
        if not (completed and await self._passes_audit()):
            await self._recover()
        ended = self._take_ended_jobs()
        for claimed in self._objects.values():
            claimed.job = claimed.job and ended.get(claimed.job.id, claimed.job)
        await self._finish()
        contended = not await self._claim_rows()
        await self._serve_objects()
        self._last_round_completed = True
        if self._finished():
            return 0
        return self._poll / 10 if contended else self._poll

    async def _passes_audit(self) -> bool:
        """Checks now and then that all owned rows are known. A controller may claim rows while it is being replaced."""
        if time.monotonic() < self._next_audit:
            return True
        self._next_audit = time.monotonic() + _POLLS_PER_AUDIT * self._poll
        if all(claimed.retries for claimed in self._objects.values()):
            await self._open_tables()  # The service is idle. The tables may have changed, or have ignored rows.
        known = {row.id for claimed in self._objects.values() for row in claimed.rows}
        return all(row.id in known for row in await finish_on_thread(self._database.claimed))

    async def _open_tables(self) -> None:
        earlier, self._warnings = self._warnings, await finish_on_thread(self._database.open, self._owner_name)
        for warning in self._warnings:
            if warning not in earlier:
                self._log.warning(warning)

    async def _recover(self) -> None:
        tasks = self._services.database
        default_name = await tasks.write(settings.get_or_create, "service", f"oakgall-{secrets.token_hex(4)}")
        self._owner_name = expand_variables(self._section.service) or default_name
        await self._open_tables()
        rows = await finish_on_thread(self._database.claimed)
        present = {(row.id, row.key) for row in rows}
        recorded = await tasks.read(claims.load, self._requester.name)
        with_rows = {claim for claim in recorded if any((row_id, claim.key) in present for row_id in claim.rows)}
        await tasks.write(claims.remove, [claim for claim in recorded if claim not in with_rows])
        self._take_ended_jobs()  # These are discarded, because the jobs are read from the database.
        jobs = await self._earlier_jobs([claim.cmd_id for claim in with_rows])
        self._objects = {claim.key: ClaimedObject(claim=claim, job=jobs.get(claim.cmd_id)) for claim in with_rows}
        self._add_rows(rows)

    def _add_rows(self, rows: Iterable[QueueRow]) -> None:
        for row in rows:
            self._objects.setdefault(row.key, ClaimedObject()).rows.append(row)

    async def _claim_rows(self) -> bool:
        """Does step 1. Returns False if another service claimed one of the objects first."""
        objects = self._objects.values()
        working = [claimed.priority for claimed in objects if not claimed.retries]
        retrying = [claimed.priority for claimed in objects if claimed.retries]
        capacity = self._section.rows_per_slot * max(1, self._free_slots())
        delayed = self._unclaimable.delayed_keys()
        priorities = working + retrying[_MAX_RETRYING:]
        new = await finish_on_thread(self._database.next_objects, self._objects.keys(), priorities, capacity, delayed)
        wanted = {claimed.key: claimed.rows[0] for claimed in objects if claimed.key not in delayed} | new

        async def claim(keys: Collection[str]) -> None:
            self._add_rows(await finish_on_thread(self._database.claim, [wanted[key] for key in keys]))

        refused = await self._together_or_alone(claim, wanted)
        self._unclaimable.add(refused)
        return all(key in self._objects or key in refused for key in new)

    def _free_slots(self) -> int:
        operations = self._services.topology.commands["rendition"].leaves
        devices = self._services.root.device.statuses.values()
        serving = (each for each in devices if each.state == "ready" and operations.intersection(each.operations))
        return sum(max(0, each.slots - each.busy) for each in serving)

    async def _serve_objects(self) -> None:
        """Does steps 2 and 3."""
        without_claim = [claimed for claimed in self._objects.values() if not claimed.claim]
        commands: dict[str, list[Command]] = {}
        for key, claimed in self._objects.items():
            if not claimed.is_finished:
                with self._guard(key) as guard:
                    if command := await self._serve_object(claimed):
                        commands[key] = [command]
                claimed.error = guard.failure
        if new := [claimed.claim for claimed in without_claim if claimed.claim]:
            await self._services.database.write(claims.add, self._project, self._requester.name, new)
        async for key, outcome in self._submit_each(commands):
            if isinstance(outcome, Failure):
                self._objects[key].error = outcome
            else:
                [self._objects[key].job] = outcome

    async def _serve_object(self, claimed: ClaimedObject) -> Command | None:
        """Returns the command to submit if the object has no job. Otherwise cancels or retries the job as needed."""
        if not claimed.job:
            check_key(claimed.key)
            return self._command(claimed.claim or claimed.begin_claim())
        if claimed.delete_follows and not claimed.job.ended:
            with suppress(Fault):  # Either the job has just ended, or the next round tries again.
                await self._services.control.cancel(claimed.job)
        elif (outage := claimed.outage) and not claimed.retry_at:
            status = ObjectStatus(self._section.source, claimed.key, "pending", reason=outage.message)
            self._interim_statuses[claimed.key] = status
            claimed.retry_at = retry_time(self._poll, claimed.retries)
        elif outage and claimed.retry_at <= time.monotonic():
            claimed.retries, claimed.retry_at = claimed.retries + 1, 0
            # A job that has expired meanwhile is submitted again.
            job = next(iter(await self._services.jobs.by_ids([claimed.job.id])), None)
            claimed.job = await self._services.control.retry(job, []) if job and job.state == "failed" else job
        return None

    def _command(self, claim: Claim) -> Command:
        params = [("mode", "async"), ("project", self._project), ("priority", str(claim.priority))]
        accepted = self._services.topology.commands[claim.action].parameters
        params += [(name, text) for name, text in self._section.params.items() if name in accepted]
        return Command(claim.action, claim.cmd_id, params, [Input("", source=self._section.source, key=claim.key)])

    async def _finish(self) -> None:
        """Does steps 4 and 5."""
        finished = self._finished()
        interim, self._interim_statuses = self._interim_statuses, {}

        async def write(keys: Collection[str]) -> None:
            statuses = {key: interim[key] for key in keys if key in interim}
            await self._write_results([finished[key] for key in keys if key in finished], statuses)

        refused = finished.keys() & await self._together_or_alone(write, finished | interim)
        self._unremovable.add(refused)
        for key in refused:
            finished.pop(key).retries += 1  # An object that waits for a retry does not block new ones.
        if ended := [claimed.claim for claimed in finished.values() if claimed.claim]:
            await self._services.database.write(claims.remove, ended)
        for key, claimed in finished.items():
            if claimed.failure and not claimed.delete_follows:
                self._log.warning("a row has failed", key=key, reason=claimed.failure.message)
            self._add_rows(self._objects.pop(key).later_rows)

    def _finished(self) -> dict[str, ClaimedObject]:
        delayed = self._unremovable.delayed_keys()
        return {key: claimed for key, claimed in self._objects.items() if claimed.is_finished and key not in delayed}

    async def _write_results(self, finished: list[ClaimedObject], interim: dict[str, ObjectStatus]) -> None:
        reported = {claimed.key: claimed for claimed in finished if not claimed.delete_follows}
        recorded: dict[str, ObjectStatus] = {}
        keys = [key for key, claimed in reported.items() if claimed.claim]  # The other keys may be invalid.
        if keys and (self._section.status or self._section.follow_ups):
            recorded = await self._renditions.recorded_statuses(self._project, self._section.source, keys)
        final = {key: self._final_status(key, recorded.get(key), each.failure) for key, each in reported.items()}
        await finish_on_thread(
            self._database.finish,
            rows=[row for claimed in finished for row in claimed.current_rows],
            follow_up=[(reported[key].rows[0], status) for key, status in recorded.items()],
            statuses=(interim | final).values(),
        )

    def _final_status(self, key: str, recorded: ObjectStatus | None, failure: Failure | None) -> ObjectStatus:
        status = recorded or ObjectStatus(self._section.source, key, "none")
        if not failure or status.state == "done":  # A failed thumbnail does not change the text's state.
            return status
        return replace(status, state="failed", reason=failure.message)

    async def _together_or_alone(
        self, work: Callable[[Collection[str]], Awaitable[None]], keys: Collection[str]
    ) -> set[str]:
        """Runs one transaction for all keys or, if that fails, one for each. Returns the keys for which it failed."""
        if len(keys) > 1:
            try:
                await work(keys)
                return set()
            except Exception as error:
                if is_outage(error):
                    raise
        failed: set[str] = set()
        for key in keys:
            with self._guard(key) as guard:
                await work([key])
            if guard.failure:
                failed.add(key)
        return failed

    def _guard(self, key: str) -> ItemGuard:
        return ItemGuard(self.duty.name, intake=self._requester.name, key=key[:200])

    def ocr_started(self, project: str, status: ObjectStatus) -> None:
        is_claimed = (project, status.source) == (self._project, self._section.source) and status.key in self._objects
        if is_claimed and self._section.status:
            self._interim_statuses[status.key] = status
            self.duty.wake()
