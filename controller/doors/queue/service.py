"""Serves a queue table in another system's database.

A row goes through five steps, each of which is one commit:

1. In the table, it gets the service's name.
2. In the task database, it becomes part of a claim, which has a new CmdId.
3. The claim's command is submitted.
4. In the table, once the job has ended, the row goes and its follow-up rows and status come.
5. In the task database, the claim goes.

After a crash or an outage, the service forgets what it knew and reads both databases. A row with its name but no
claim goes on at 2, a claim with its rows at 3, where the CmdId joins any job, and a claim without rows at 5.

Each step takes all objects at once. If that fails, it takes them one by one, so that one row cannot stop the others.
An object that cannot get a job fails. One whose rows the table will not let us claim or remove is tried again later.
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
from ...renditions import Renditions
from ..polling import PollingService, finish_on_thread
from . import claims
from .claimed_object import ClaimedObject
from .claims import Claim
from .database import QueueDatabase
from .postponements import Postponements, time_of_retry
from .queue_table import Row

_POLLS_PER_AUDIT = 30
_MOST_RETRYING = 500
"""Objects that take no room while they are retried. A few must not stop the queue, nor an outage claim all of it."""


class QueueService(PollingService):
    def __init__(self, services: JobServices, section: QueueSection, renditions: Renditions) -> None:
        super().__init__(services, section)
        self._section = section
        self._renditions = renditions
        self._database = QueueDatabase(section)
        self._name = ""
        """What it writes as the owner of a row."""
        self._objects: dict[str, ClaimedObject] = {}
        self._unwritten: dict[str, ObjectStatus] = {}
        """For the status table."""
        self._unclaimable = Postponements(section.poll)
        self._unremovable = Postponements(section.poll)
        """The objects whose rows the table would not let us claim, or remove."""
        self._warnings: list[str] = []
        self._last_round_completed = False
        self._next_audit = 0.0
        if section.status:
            renditions.on_ocr.append(self._note_ocr)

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
        """Now and then, look for rows that a controller has claimed in our name as it was being replaced."""
        if time.monotonic() < self._next_audit:
            return True
        self._next_audit = time.monotonic() + _POLLS_PER_AUDIT * self._poll
        if all(claimed.retries for claimed in self._objects.values()):
            await self._open_tables()  # Nothing is moving. The tables may have changed, or hold rows that we ignore.
        known = {row.id for claimed in self._objects.values() for row in claimed.rows}
        return all(row.id in known for row in await finish_on_thread(self._database.claimed))

    async def _open_tables(self) -> None:
        earlier, self._warnings = self._warnings, await finish_on_thread(self._database.open, self._name)
        for warning in self._warnings:
            if warning not in earlier:
                self._log.warning(warning)

    async def _recover(self) -> None:
        tasks = self._services.database
        default_name = await tasks.write(settings.get_or_create, "service", f"oakgall-{secrets.token_hex(4)}")
        self._name = expand_variables(self._section.service) or default_name
        await self._open_tables()
        rows = await finish_on_thread(self._database.claimed)
        present = {(row.id, row.key) for row in rows}
        recorded = await tasks.read(claims.load, self._requester.name)
        with_rows = {claim for claim in recorded if any((row_id, claim.key) in present for row_id in claim.rows)}
        await tasks.write(claims.remove, [claim for claim in recorded if claim not in with_rows])
        self._take_ended_jobs()  # The jobs are read anew.
        jobs = await self._earlier_jobs([claim.cmd_id for claim in with_rows])
        self._objects = {claim.key: ClaimedObject(claim=claim, job=jobs.get(claim.cmd_id)) for claim in with_rows}
        self._add_rows(rows)

    def _add_rows(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._objects.setdefault(row.key, ClaimedObject()).rows.append(row)

    async def _claim_rows(self) -> bool:
        """Step 1. False if another service came first."""
        objects = self._objects.values()
        working = [claimed.priority for claimed in objects if not claimed.retries]
        retrying = [claimed.priority for claimed in objects if claimed.retries]
        room = self._section.rows_per_slot * max(1, self._free_slots())
        postponed = self._unclaimable.current()
        priorities = working + retrying[_MOST_RETRYING:]
        new = await finish_on_thread(self._database.next_objects, self._objects.keys(), priorities, room, postponed)
        wanted = {claimed.key: claimed.rows[0] for claimed in objects if claimed.key not in postponed} | new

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
        """Steps 2 and 3."""
        without_claim = [claimed for claimed in self._objects.values() if not claimed.claim]
        commands: dict[str, list[Command]] = {}
        for key, claimed in self._objects.items():
            if not claimed.is_finished:
                with self._guard(key) as guard:
                    if command := await self._serve_object(claimed):
                        commands[key] = [command]
                claimed.refusal = guard.failure
        if new := [claimed.claim for claimed in without_claim if claimed.claim]:
            await self._services.database.write(claims.add, self._project, self._requester.name, new)
        async for key, outcome in self._submit_each(commands):
            if isinstance(outcome, Failure):
                self._objects[key].refusal = outcome
            else:
                [self._objects[key].job] = outcome

    async def _serve_object(self, claimed: ClaimedObject) -> Command | None:
        """The work on one object's rows in one round. Returns the command to submit, if they have no job yet."""
        if not claimed.job:
            check_key(claimed.key)
            return self._command(claimed.claim or claimed.begin_claim())
        if claimed.delete_follows and not claimed.job.ended:
            with suppress(Fault):  # It has ended meanwhile, or the next round will do.
                await self._services.jobs.cancel(claimed.job)
        elif (outage := claimed.outage) and not claimed.retry_at:
            self._unwritten[claimed.key] = ObjectStatus(
                self._section.source, claimed.key, "pending", reason=outage.message
            )
            claimed.retry_at = time_of_retry(self._poll, claimed.retries)
        elif outage and claimed.retry_at <= time.monotonic():
            claimed.retries, claimed.retry_at = claimed.retries + 1, 0
            # A job that has expired meanwhile is submitted anew.
            job = next(iter(await self._services.jobs.by_ids([claimed.job.id])), None)
            claimed.job = await self._services.jobs.retry(job, []) if job and job.state == "failed" else job
        return None

    def _command(self, claim: Claim) -> Command:
        params = [("mode", "async"), ("project", self._project), ("priority", str(claim.priority))]
        accepted = self._services.topology.commands[claim.action].parameters
        params += [(name, text) for name, text in self._section.params.items() if name in accepted]
        return Command(claim.action, claim.cmd_id, params, [Input("", source=self._section.source, key=claim.key)])

    async def _finish(self) -> None:
        """Steps 4 and 5."""
        finished = self._finished()
        interim, self._unwritten = self._unwritten, {}

        async def write(keys: Collection[str]) -> None:
            statuses = {key: interim[key] for key in keys if key in interim}
            await self._write_results([finished[key] for key in keys if key in finished], statuses)

        refused = finished.keys() & await self._together_or_alone(write, finished | interim)
        self._unremovable.add(refused)
        for key in refused:
            finished.pop(key).retries += 1  # So that it takes no room.
        if ended := [claimed.claim for claimed in finished.values() if claimed.claim]:
            await self._services.database.write(claims.remove, ended)
        for key, claimed in finished.items():
            if claimed.failure and not claimed.delete_follows:
                self._log.warning("a row has failed", key=key, reason=claimed.failure.message)
            self._add_rows(self._objects.pop(key).later_rows)

    def _finished(self) -> dict[str, ClaimedObject]:
        postponed = self._unremovable.current()
        return {key: claimed for key, claimed in self._objects.items() if claimed.is_finished and key not in postponed}

    async def _write_results(self, finished: list[ClaimedObject], interim: dict[str, ObjectStatus]) -> None:
        reported = {claimed.key: claimed for claimed in finished if not claimed.delete_follows}
        recorded: dict[str, ObjectStatus] = {}
        keys = [key for key, claimed in reported.items() if claimed.claim]  # The others may not be fit to look up.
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
        if not failure or status.state == "done":  # A thumbnail that fails leaves the text as it is.
            return status
        return replace(status, state="failed", reason=failure.message)

    async def _together_or_alone(
        self, work: Callable[[Collection[str]], Awaitable[None]], keys: Collection[str]
    ) -> set[str]:
        """Do one transaction for all keys, or if that fails, one for each. Returns the keys for which it fails."""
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

    def _note_ocr(self, project: str, status: ObjectStatus) -> None:
        if (project, status.source) == (self._project, self._section.source) and status.key in self._objects:
            self._unwritten[status.key] = status
            self.duty.wake()
