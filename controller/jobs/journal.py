"""Records what the tree reports of the jobs in memory: history, checkpoints and endings.

An ending is written at once, and so is the input of a stage with side effects. Other progress waits a moment, to share
a commit with more, but is written before any caller is told of it.

Many jobs share one commit. If it fails for another reason than an outage, the group is halved until the job to blame is
found, and that job fails alone.
"""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from ...devices.duty import Duty, is_outage, report_unexpected
from ...model.document import Blob, referenced_files
from ...model.failure import INTERNAL_ERROR, Failure, Fault
from ...model.job import StageSummary, public_id
from ...model.messages import Checkpoint, Commit, Finish, Report, Step
from ...storage.store import Store
from ..database import file_uses, history, job_changes
from ..database.connection import Database
from ..database.records import JobOutcome, JobRecord
from ..database.rows import to_json
from ..database.with_files import write_with_files
from .callbacks import Callbacks
from .offload import on_thread_if_large, size_of
from .views import short_summary

_DELAY = 0.1
_RETRY = 5
"""Seconds until another try for a job of which not even its failure can be recorded."""
_TOO_MANY_RESULTS = Failure(
    "too-large", "The job has more results than the task database can record.", "Send its inputs in several jobs."
)


@dataclass(slots=True, eq=False)
class LoadedJob:
    """A job that the controller's node has, and what is not yet written of it."""

    job: JobRecord
    reply: asyncio.Future[Finish] | None = None
    """Only a transient job has this. Its result goes here, and nothing about it is written."""
    steps: list[Step] = field(default_factory=list[Step])
    checkpoints: list[Checkpoint] = field(default_factory=list[Checkpoint])
    commits: int = 0
    """How many `Commit`s wait for an answer until these checkpoints are written."""
    finish: Finish | None = None
    ended: float = 0
    """Fixed at the first try to record the ending, so that a second try knows that ending for its own."""
    unrecordable: bool = False
    """It has been failed because its progress or its ending could not be written."""


class _Entry(Struct):
    """What one commit records of a job. More may be noted while it is written."""

    resident: LoadedJob
    steps: list[Step]
    checkpoints: list[Checkpoint]
    commits: int
    finish: Finish | None


class Journal:
    def __init__(
        self,
        database: Database,
        store: Store,
        callbacks: Callbacks,
        retention: float,
        on_written: Callable[[list[tuple[LoadedJob, JobRecord | None]]], None],
        on_committed: Callable[[list[int]], None],
        fail_in_node: Callable[[int, Failure], None],
    ) -> None:
        """`on_written` hears of the jobs that the node has let go of, each with its ending if that was recorded.

        `on_committed` is given a job's id once for each of its `Commit`s that has been written.
        `fail_in_node` has the node end a job that it still holds, which it does with a `Finish`.
        """
        self._database = database
        self._store = store
        self._callbacks = callbacks
        self._retention = retention
        self._on_written = on_written
        self._on_committed = on_committed
        self._fail_in_node = fail_in_node
        self._last_number = 0
        self._unwritten: dict[LoadedJob, None] = {}
        self.duty = Duty("journal", lambda: asyncio.shield(self.flush()))
        self._timer: asyncio.TimerHandle | None = None
        self._writing = asyncio.Lock()

    def note(self, resident: LoadedJob, message: Report | Commit | Finish | None) -> None:
        """With no message, only that the job is running."""
        self._unwritten[resident] = None
        if isinstance(message, Finish):
            resident.finish = message
            self.duty.wake()
            return
        if isinstance(message, Commit):
            resident.checkpoints += message.checkpoints
            resident.commits += 1
            self.duty.wake()
            return
        if message:
            resident.steps.append(message.step)
            resident.checkpoints += message.checkpoints
            _summarise(resident.job.stages, message.step)
        self._timer = self._timer or asyncio.get_running_loop().call_later(_DELAY, self.duty.wake)

    async def flush(self) -> None:
        async with self._writing:
            if self._timer:
                self._timer.cancel()
            groups = [list(self._unwritten)] if self._unwritten else []
            self._unwritten, self._timer = {}, None
            while groups:
                group = groups.pop()
                try:
                    await self._write(group)
                except Exception as error:
                    if is_outage(error) or not _is_about_a_job(error):
                        self._unwritten = dict.fromkeys(chain(group, *groups)) | self._unwritten
                        self.duty.wake()
                        raise
                    if half := len(group) // 2:
                        groups += group[half:], group[:half]
                    elif self._reduce(group[0], error):
                        groups.append(group)

    def ending(self, job: JobRecord, outcome: JobOutcome | None, now: float) -> JobRecord:
        """Without an outcome the job is cancelled."""
        failed = outcome and (outcome.failure or any(document.failure for document in outcome.documents))
        state = "cancelled" if not outcome else "failed" if failed else "succeeded"
        now = max(now, math.ceil(job.id / 10) / 1e5)  # Its id is its creation, and the clock may have been set back.
        expires = now + self._retention
        outcome = outcome or JobOutcome()
        ended = replace(job, state=state, outcome=outcome, waiting_for=None, ended=now, expires=expires)
        outcome.summary = short_summary(ended)
        return ended

    async def _write(self, loaded_jobs: list[LoadedJob]) -> None:
        entries = [_Entry(each, each.steps[:], each.checkpoints[:], each.commits, each.finish) for each in loaded_jobs]
        for resident in loaded_jobs:  # It may have been noted again since this flush began, and must not leave twice.
            self._unwritten.pop(resident, None)
        messages = (each for entry in entries for each in (*entry.checkpoints, entry.finish))
        size = len(entries) // 4 + sum(size_of(each.documents) for each in messages if each and each.documents)
        progress, files = await on_thread_if_large(size, partial(self._progress, entries))
        record = partial(job_changes.record, batch=progress)
        refused = await write_with_files(self._database, self._store, files, record)
        committed: list[int] = []
        for entry in entries:
            resident = entry.resident
            del resident.steps[: len(entry.steps)], resident.checkpoints[: len(entry.checkpoints)]
            if entry.commits:
                resident.commits -= entry.commits
                committed += [resident.job.id] * entry.commits
        if committed:
            self._on_committed(committed)
        for announcement in progress.deliveries:
            self._callbacks.wake(announcement["name"])
        endings = {job.id: job for job in progress.ended if job.id not in refused}
        self._on_written([(entry.resident, endings.get(entry.resident.job.id)) for entry in entries if entry.finish])

    def _progress(self, entries: list[_Entry]) -> tuple[job_changes.JournalBatch, set[Blob]]:
        """The next commit, and the files that it refers to."""
        progress, now = job_changes.JournalBatch(), moment()
        self._last_number = max(self._last_number + 1, int(now * 1e6))  # Rows stay in order if the clock is set back.
        for entry in entries:
            self._add(entry, progress, now)
        return progress, {file for _, _, used in progress.uses for file in used}

    def _add(self, entry: _Entry, progress: job_changes.JournalBatch, now: float) -> None:
        resident, finish, job = entry.resident, entry.finish, entry.resident.job
        if finish and not finish.returned_unfinished:
            resident.ended = resident.ended or now
            ended = self.ending(job, JobOutcome(finish.documents or [], finish.failure), resident.ended)
            progress.ended.append(ended)
            if job.command.callback:
                progress.deliveries.append(self._callbacks.announcement(ended))
            if ended.state == "succeeded":
                entry.checkpoints.clear()
        elif job.stages or not finish:
            progress.running[job.id] = to_json(job.stages)
        if entry.steps or entry.checkpoints:
            row = history.new_row(job.id, self._last_number, entry.steps, entry.checkpoints)
            progress.history.append(row)
        if made := [document for each in (*entry.checkpoints, finish) if each for document in each.documents or ()]:
            progress.uses.append(file_uses.by_job(job, referenced_files(made)))

    def _reduce(self, resident: LoadedJob, error: Exception) -> bool:
        """Give up what could not be written of one job. Returns whether to write the rest now."""
        job, too_large = resident.job.id, isinstance(error, Fault) and error.failure.code == "too-large"
        # The job may still succeed without its checkpoints, unless a side effect waits for one of them.
        if too_large and resident.checkpoints and not resident.commits:
            resident.checkpoints.clear()
            return True
        if not too_large:
            report_unexpected(error, "journal", job=public_id(job))
        if resident.unrecordable:
            asyncio.get_running_loop().call_later(_RETRY, self.note, resident, None)
            return False
        failure = _TOO_MANY_RESULTS if too_large else INTERNAL_ERROR
        resident.unrecordable, resident.steps, resident.checkpoints, resident.commits = True, [], [], 0
        self._fail_in_node(job, failure)
        resident.finish = Finish(job, failure=failure)
        return True


def moment() -> float:
    """The time, to no more digits than survive the way into the database as JSON."""
    return round(time.time(), 5)


def _is_about_a_job(error: Exception) -> bool:
    """A damaged database, for one, refuses every job alike, and no job should fail for that."""
    return not isinstance(error, Fault) or error.failure.code in ("too-large", "corrupt-file")


def _summarise(stages: list[StageSummary], step: Step) -> None:
    stage = next((stage for stage in stages if stage.name == step.stage), None)
    if not stage:
        stages.append(stage := StageSummary(step.stage, "running"))
    stage.device, stage.done, stage.tasks = step.device, step.done, step.total
    if step.device not in stage.devices and step.device:
        stage.devices.append(step.device)
    stage.attempts = max(stage.attempts, step.attempt)
    stage.waited += step.waited
    stage.ran += step.ran
    stage.state = "running" if step.done < step.total else "failed" if step.failed else "succeeded"
