"""Writes what the tree reports about loaded jobs to the database: their history, checkpoints and final states.

A final state is written at once, and so is the input of a stage with side effects. Other progress waits briefly so that
it can share a commit, but it is always written before a caller sees it.

Many jobs share one commit. If that fails for any reason but an outage, the group is halved until the job that causes
the error is found, and only that job fails.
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
from ..database.job_changes import JournalBatch
from ..database.records import JobOutcome, JobRecord
from ..database.rows import to_json
from ..database.with_files import write_with_files
from .callbacks import Callbacks
from .offload import on_thread_if_large, size_of
from .views import short_summary

_DELAY = 0.1
"""How many seconds progress may wait for a commit."""
_RETRY = 5
"""Seconds until the next try, if not even a job's failure could be written."""
_TOO_MANY_RESULTS = Failure(
    "too-large", "The job has more results than the task database can record.", "Send its inputs in several jobs."
)


@dataclass(slots=True, eq=False)
class LoadedJob:
    """A job that the root node is working on, and its progress that is not written yet."""

    job: JobRecord
    steps: list[Step] = field(default_factory=list[Step])
    checkpoints: list[Checkpoint] = field(default_factory=list[Checkpoint])
    commits: int = 0
    """How many `Commit` messages are to be answered once these checkpoints are written."""
    finish: Finish | None = None
    ended: float = 0
    """The end time. It is set once, so that a repeated write can tell that the stored final state is its own."""
    unrecordable: bool = False
    """Whether the job was failed because its progress or its results could not be written."""
    reply: asyncio.Future[Finish] | None = None
    """Only a transient job has this. Its result goes here, and nothing about it is written."""


class _Snapshot(Struct):
    """The part of a job's progress that one commit writes. More may be reported while that is in progress."""

    loaded: LoadedJob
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
        on_finished: Callable[[JobRecord, JobRecord | None], None],
        on_committed: Callable[[list[int]], None],
        fail_in_node: Callable[[int, Failure], None],
    ) -> None:
        """
        `on_finished` is called when a job's `Finish` is written. It gets the job and its final record, which is
        None if the job came back unfinished or had already ended in another way.
        `on_committed` gets a job's id once for each of its `Commit` messages that is written.
        `fail_in_node` makes the node give up a job, which the node confirms with a `Finish`.
        """
        self._database = database
        self._store = store
        self._callbacks = callbacks
        self._retention = retention
        self._on_finished = on_finished
        self._on_committed = on_committed
        self._fail_in_node = fail_in_node
        self._last_number = 0
        self._unwritten: dict[LoadedJob, None] = {}
        self.duty = Duty("journal", lambda: asyncio.shield(self.flush()))
        self._timer: asyncio.TimerHandle | None = None
        self._writing = asyncio.Lock()

    def note(self, loaded: LoadedJob, message: Report | Commit | Finish | None) -> None:
        """Queues a message for the next commit. Without a message, it only records that the job is running."""
        self._unwritten[loaded] = None
        if isinstance(message, Finish):
            loaded.finish = message
            self.duty.wake()
        elif isinstance(message, Commit):
            loaded.checkpoints += message.checkpoints
            loaded.commits += 1
            self.duty.wake()
        else:
            if message:
                loaded.steps.append(message.step)
                loaded.checkpoints += message.checkpoints
                _update_stage(loaded.job.stages, message.step)
            self._timer = self._timer or asyncio.get_running_loop().call_later(_DELAY, self.duty.wake)

    async def flush(self) -> None:
        """Writes everything that has been noted so far."""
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
                    if is_outage(error) or not _is_caused_by_a_job(error):
                        self._unwritten = dict.fromkeys(chain(group, *groups)) | self._unwritten
                        self.duty.wake()
                        raise
                    if half := len(group) // 2:
                        groups += group[half:], group[:half]
                    elif self._drop_unwritable(group[0], error):
                        groups.append(group)

    def final_record(self, job: JobRecord, outcome: JobOutcome | None, now: float) -> JobRecord:
        """Returns a copy of the job in its final state. Without an outcome, that state is `cancelled`."""
        failed = outcome and (outcome.failure or any(document.failure for document in outcome.documents))
        state = "cancelled" if not outcome else "failed" if failed else "succeeded"
        created = math.ceil(job.id / 10) / 1e5
        now = max(now, created)  # The clock may have been set back.
        outcome = outcome or JobOutcome()
        ended = replace(job, state=state, outcome=outcome, waiting_for=None, ended=now, expires=now + self._retention)
        outcome.summary = short_summary(ended)
        return ended

    async def _write(self, group: list[LoadedJob]) -> None:
        snapshots = [_Snapshot(each, each.steps[:], each.checkpoints[:], each.commits, each.finish) for each in group]
        for loaded in group:  # A job may have been noted again since this flush began, and must not finish twice.
            self._unwritten.pop(loaded, None)
        messages = (each for snapshot in snapshots for each in (*snapshot.checkpoints, snapshot.finish))
        size = len(snapshots) // 4 + sum(size_of(each.documents) for each in messages if each and each.documents)
        batch, files = await on_thread_if_large(size, partial(self._build_batch, snapshots))
        refused = await write_with_files(self._database, self._store, files, partial(job_changes.record, batch=batch))

        committed: list[int] = []
        for snapshot in snapshots:
            loaded = snapshot.loaded
            del loaded.steps[: len(snapshot.steps)], loaded.checkpoints[: len(snapshot.checkpoints)]
            if snapshot.commits:
                loaded.commits -= snapshot.commits
                committed += [loaded.job.id] * snapshot.commits
        if committed:
            self._on_committed(committed)
        for delivery in batch.deliveries:
            self._callbacks.wake(delivery["name"])
        ended = {job.id: job for job in batch.ended if job.id not in refused}
        for job in (snapshot.loaded.job for snapshot in snapshots if snapshot.finish):
            self._on_finished(job, ended.get(job.id))

    def _build_batch(self, snapshots: list[_Snapshot]) -> tuple[JournalBatch, set[Blob]]:
        """Returns the rows of the next commit, and the files that they refer to."""
        batch, now = JournalBatch(), rounded_now()
        self._last_number = max(self._last_number + 1, int(now * 1e6))  # Rows stay in order if the clock is set back.
        for snapshot in snapshots:
            self._add_to_batch(snapshot, batch, now)
        return batch, {file for _, _, used in batch.uses.values() for file in used}

    def _add_to_batch(self, snapshot: _Snapshot, batch: JournalBatch, now: float) -> None:
        loaded, finish, job = snapshot.loaded, snapshot.finish, snapshot.loaded.job
        if finish and not finish.returned_unfinished:
            loaded.ended = loaded.ended or now
            ended = self.final_record(job, JobOutcome(finish.documents or [], finish.failure), loaded.ended)
            batch.ended.append(ended)
            if job.command.callback:
                batch.deliveries.append(self._callbacks.new_delivery(ended))
            if ended.state == "succeeded":
                snapshot.checkpoints.clear()
        elif job.stages or not finish:
            batch.running[job.id] = to_json(job.stages)
        if snapshot.steps or snapshot.checkpoints:
            batch.history.append(history.new_row(job.id, self._last_number, snapshot.steps, snapshot.checkpoints))
        if made := [document for each in (*snapshot.checkpoints, finish) if each for document in each.documents or ()]:
            batch.uses[job.id] = file_uses.by_job(job, referenced_files(made))

    def _drop_unwritable(self, loaded: LoadedJob, error: Exception) -> bool:
        """Drops what could not be written of one job, failing it if need be. Returns whether to write the rest now."""
        job, too_large = loaded.job.id, isinstance(error, Fault) and error.failure.code == "too-large"
        # The job can still succeed without its checkpoints, unless a side effect is waiting for one of them.
        if too_large and loaded.checkpoints and not loaded.commits:
            loaded.checkpoints.clear()
            return True
        if not too_large:
            report_unexpected(error, "journal", job=public_id(job))
        if loaded.unrecordable:
            asyncio.get_running_loop().call_later(_RETRY, self.note, loaded, None)
            return False
        failure = _TOO_MANY_RESULTS if too_large else INTERNAL_ERROR
        loaded.unrecordable, loaded.steps, loaded.checkpoints, loaded.commits = True, [], [], 0
        self._fail_in_node(job, failure)
        loaded.finish = Finish(job, failure=failure)
        return True


def rounded_now() -> float:
    """Returns the time with only as many digits as survive the way through JSON and the database."""
    return round(time.time(), 5)


def _is_caused_by_a_job(error: Exception) -> bool:
    """Other errors, such as a damaged database, affect all jobs alike. No job should fail because of them."""
    return not isinstance(error, Fault) or error.failure.code in ("too-large", "corrupt-file", "not-found")


def _update_stage(stages: list[StageSummary], step: Step) -> None:
    stage = next((stage for stage in stages if stage.name == step.stage), None)
    if not stage:
        stages.append(stage := StageSummary(step.stage, "running"))
    stage.device, stage.done, stage.tasks = step.device, step.done, step.total
    if step.device and step.device not in stage.devices:
        stage.devices.append(step.device)
    stage.attempts = max(stage.attempts, step.attempt)
    stage.waited += step.waited
    stage.ran += step.ran
    stage.state = "running" if step.done < step.total else "failed" if step.failed else "succeeded"
