"""Serves a queue table in another system's database.

A row goes through five steps, each of which is one commit:

1. In the table, it gets the service's name.
2. In the task database, it becomes part of a claim, which has a new CmdId.
3. The claim's command is submitted.
4. In the table, once the job has ended, the row goes and its follow-up rows and status come.
5. In the task database, the claim goes.

After a crash or any error, the service forgets what it knew and reads both databases. A row with its name but no
claim goes on at 2, a claim with its rows at 3, where the CmdId joins any job, and a claim without rows at 5.
"""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from ....model.command import Command, Input
from ....model.failure import Failure, Fault
from ....model.renditions import ObjectStatus
from ....topology.intake import QueueSection
from ....topology.reader import expand
from ...core import Core
from ...database import settings
from ...renditions import Renditions
from ..polling import PollingService, on_thread
from . import claims
from .claimed_object import ClaimedObject
from .claims import Claim
from .database import QueueDatabase
from .queue_table import Row

_LONGEST_RETRY_PAUSE = 600
_POLLS_PER_AUDIT = 30
_MOST_RETRYING = 500
"""Objects that take no room while they are retried. A few must not stop the queue, nor an outage claim all of it."""


class QueueService(PollingService):
    def __init__(self, core: Core, section: QueueSection, renditions: Renditions) -> None:
        super().__init__(core, section)
        self._section = section
        self._renditions = renditions
        self._database = QueueDatabase(section)
        self._objects: dict[str, ClaimedObject] = {}
        self._unwritten: dict[str, ObjectStatus] = {}
        """For the status table."""
        self._last_round_completed = False
        self._next_audit = 0.0
        if section.status:
            renditions.on_ocr.append(self._note_ocr)

    async def _round(self) -> float:
        completed, self._last_round_completed = self._last_round_completed, False
        if not (completed and await self._knows_all_its_rows()):
            await self._recover()
        ended = self._take_endings()
        for claimed in self._objects.values():
            claimed.job = claimed.job and ended.get(claimed.job.id, claimed.job)
        await self._finish()
        contended = not await self._claim_rows()
        await self._submit_claims()
        await self._cancel_or_retry()
        self._last_round_completed = True
        if any(claimed.is_finished for claimed in self._objects.values()):
            return 0
        return self._poll / 10 if contended else self._poll

    async def _knows_all_its_rows(self) -> bool:
        """Checked now and then, since a controller may claim some in our name as it is being replaced."""
        if time.monotonic() < self._next_audit:
            return True
        self._next_audit = time.monotonic() + _POLLS_PER_AUDIT * self._poll
        known = {row.id for claimed in self._objects.values() for row in claimed.rows}
        return all(row.id in known for row in await on_thread(self._database.claimed))

    async def _recover(self) -> None:
        tasks = self._core.database
        default_name = await tasks.write(settings.first_value, "service", f"oakgall-{secrets.token_hex(4)}")
        for warning in await on_thread(self._database.open, expand(self._section.service) or default_name):
            self._log.warning(warning)
        rows = await on_thread(self._database.claimed)
        present = {(row.id, row.key) for row in rows}
        recorded = await tasks.read(claims.load, self._requester.name)
        with_rows = {claim for claim in recorded if any((row_id, claim.key) in present for row_id in claim.rows)}
        await tasks.write(claims.remove, [claim for claim in recorded if claim not in with_rows])
        self._take_endings()  # The jobs are read anew.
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
        rows = await on_thread(
            self._database.claim,
            keys=[claimed.rows[0].stored_key for claimed in objects],
            priorities=working + retrying[_MOST_RETRYING:],
            room=self._section.rows_per_slot * max(1, self._free_slots()),
        )
        self._add_rows(rows or ())
        return rows is not None

    def _free_slots(self) -> int:
        operations = self._core.topology.commands["rendition"].leaves
        devices = self._core.root.device.statuses.values()
        serving = (each for each in devices if each.state == "ready" and operations.intersection(each.operations))
        return sum(max(0, each.slots - each.busy) for each in serving)

    async def _submit_claims(self) -> None:
        """Steps 2 and 3."""
        if new := [claimed.begin_claim() for claimed in self._objects.values() if not claimed.claim]:
            await self._core.database.write(claims.add, self._project, self._requester.name, new)
        unsubmitted = (each.claim for each in self._objects.values() if each.claim and not (each.job or each.refusal))
        async for key, outcome in self._submit_each({claim.key: [self._command(claim)] for claim in unsubmitted}):
            if isinstance(outcome, Failure):
                self._objects[key].refusal = outcome
            else:
                [self._objects[key].job] = outcome

    def _command(self, claim: Claim) -> Command:
        params = [("mode", "async"), ("project", self._project), ("priority", str(claim.priority))]
        accepted = self._core.topology.commands[claim.action].parameters
        params += [(name, text) for name, text in self._section.params.items() if name in accepted]
        return Command(claim.action, claim.cmd_id, params, [Input("", source=self._section.source, key=claim.key)])

    async def _finish(self) -> None:
        """Steps 4 and 5."""
        finished = {key: claimed for key, claimed in self._objects.items() if claimed.is_finished}
        if not (finished or self._unwritten):
            return
        reported = [key for key, claimed in finished.items() if not claimed.delete_follows]
        recorded: dict[str, ObjectStatus] = {}
        if reported and (self._section.status or self._section.follow_ups):
            recorded = await self._renditions.recorded_statuses(self._project, self._section.source, reported)
        for key in reported:
            self._unwritten[key] = self._final_status(key, recorded.get(key), finished[key].failure)
        statuses, self._unwritten = self._unwritten, {}
        await on_thread(
            self._database.finish,
            rows=[row for claimed in finished.values() for row in claimed.current_rows],
            follow_up=[(finished[key].rows[0], status) for key, status in recorded.items()],
            statuses=statuses.values(),
        )
        await self._core.database.write(claims.remove, [each.claim for each in finished.values() if each.claim])
        for key in finished:
            self._add_rows(self._objects.pop(key).later_rows)

    def _final_status(self, key: str, recorded: ObjectStatus | None, failure: Failure | None) -> ObjectStatus:
        status = recorded or ObjectStatus(self._section.source, key, "none")
        if not failure:
            return status
        self._log.warning("a row has failed", key=key, reason=failure.message)
        # A thumbnail that fails leaves the text as it is.
        return status if status.state == "done" else replace(status, state="failed", reason=failure.message)

    async def _cancel_or_retry(self) -> None:
        for key, claimed in self._objects.items():
            if not claimed.job:
                continue
            if claimed.delete_follows and not claimed.job.ended:
                with suppress(Fault):  # It has ended meanwhile, or the next round will do.
                    await self._core.jobs.cancel(claimed.job)
            elif (outage := claimed.outage) and not claimed.retry_at:
                self._unwritten[key] = ObjectStatus(self._section.source, key, "pending", reason=outage.message)
                claimed.retry_at = time.monotonic() + min(10 * self._poll * 2**claimed.retries, _LONGEST_RETRY_PAUSE)
            elif outage and claimed.retry_at <= time.monotonic():
                claimed.retries, claimed.retry_at = min(claimed.retries + 1, 16), 0
                # A job that has expired meanwhile is submitted anew.
                job = next(iter(await self._core.jobs.refreshed([claimed.job.id])), None)
                claimed.job = await self._core.jobs.retry(job, []) if job and job.state == "failed" else job

    def _note_ocr(self, project: str, status: ObjectStatus) -> None:
        if (project, status.source) == (self._project, self._section.source) and status.key in self._objects:
            self._unwritten[status.key] = status
            self.duty.wake()
