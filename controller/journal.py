"""Records what the tree reports of the jobs in memory: history, checkpoints and endings.

An ending is written at once, and so is the input of a stage with side effects. Other progress waits a moment, to share
a commit with more, but is written before any caller is told of it.
"""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from msgspec.structs import replace

from ..devices.duty import Duty
from ..model.failure import Failure, Fault
from ..model.job import StageSummary
from ..model.messages import Checkpoint, Commit, Finish, Report, Step
from ..storage.store import Store
from .callbacks import Callbacks
from .database import file_uses, job_changes
from .database.bulk import to_json
from .database.connection import Database
from .database.job_changes import HistoryRow
from .database.records import JobRecord, Outcome
from .durable import write_with_files

_DELAY = 0.1
_TOO_MANY_RESULTS = Failure(
    "too-large", "The job has more results than the task database can record.", "Send its inputs in several jobs."
)


@dataclass(slots=True, eq=False)
class Resident:
    """A job that the controller's node has, and what is not yet written of it."""

    job: JobRecord
    steps: list[Step] = field(default_factory=list[Step])
    checkpoints: list[Checkpoint] = field(default_factory=list[Checkpoint])
    commits: int = 0
    """How many `Commit`s wait for an answer until these checkpoints are written."""
    finish: Finish | None = None
    ended: float = 0
    """Fixed at the first try to record the ending, so that a second try knows that ending for its own."""


class Journal:
    def __init__(
        self,
        database: Database,
        store: Store,
        callbacks: Callbacks,
        retention: float,
        on_written: Callable[[list[tuple[Resident, JobRecord | None]]], None],
        on_committed: Callable[[list[int]], None] = lambda _: None,
    ) -> None:
        """`on_written` hears of the jobs that the node has let go of, each with its ending if that was recorded.

        `on_committed` is given a job's id once for each of its `Commit`s that has been written.
        """
        self._database = database
        self._store = store
        self._callbacks = callbacks
        self._retention = retention
        self._on_written = on_written
        self._on_committed = on_committed
        self._unwritten: dict[Resident, None] = {}
        self.duty = Duty("journal", lambda: asyncio.shield(self.flush()))
        self._timer: asyncio.TimerHandle | None = None
        self._writing = asyncio.Lock()

    def note(self, resident: Resident, message: Report | Commit | Finish | None) -> None:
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
                except Fault as fault:
                    if fault.failure.code == "too-large" and (smaller := _smaller(group)):
                        groups += smaller
                        continue
                    self._unwritten = dict.fromkeys(chain(group, *groups)) | self._unwritten
                    self.duty.wake()
                    raise

    def ending(self, job: JobRecord, outcome: Outcome | None, now: float) -> JobRecord:
        """Without an outcome the job is cancelled."""
        failed = outcome and (outcome.failure or any(document.failure for document in outcome.documents))
        state = "cancelled" if not outcome else "failed" if failed else "succeeded"
        now = max(now, math.ceil(job.id / 10) / 1e5)  # Its id is its creation, and the clock may have been set back.
        expires = now + self._retention
        return replace(job, state=state, outcome=outcome or Outcome(), waiting_for=None, ended=now, expires=expires)

    async def _write(self, residents: list[Resident]) -> None:
        progress, now = job_changes.Progress(), moment()
        written = [(each, len(each.steps), len(each.checkpoints)) for each in residents]
        committed = [each for each in residents for _ in range(each.commits)]
        endings = {each: self._add(each, progress, now) for each in residents}
        leaving = [each for each in residents if each.finish]
        files = {file for _, _, used in progress.uses for file in used}
        record = partial(job_changes.record, progress=progress)
        refused = await write_with_files(self._database, self._store, files, record)
        for resident, steps, checkpoints in written:  # More may have been noted meanwhile.
            del resident.steps[:steps], resident.checkpoints[:checkpoints]
        for resident in committed:
            resident.commits -= 1
        if committed:
            self._on_committed([each.job.id for each in committed])
        for announcement in progress.announcements:
            self._callbacks.wake(announcement.name)
        self._on_written([(each, None if each.job.id in refused else endings[each]) for each in leaving])

    def _add(self, resident: Resident, progress: job_changes.Progress, now: float) -> JobRecord | None:
        """Add what is unwritten of a job to the next commit. Returns the job as ended, if it is."""
        job, finish, ended = resident.job, resident.finish, None
        if finish and not finish.given_back:
            resident.ended = resident.ended or now
            ended = self.ending(job, Outcome(finish.documents or [], finish.failure), resident.ended)
            progress.ended.append(ended)
            if job.command.callback:
                progress.announcements.append(self._callbacks.announcement(ended))
        elif job.stages or not finish:
            progress.going_on.append((job.id, to_json(job.stages)))
        checkpoints = [] if ended and ended.state == "succeeded" else resident.checkpoints
        if resident.steps or checkpoints:
            row = HistoryRow(job.id, int(now * 1e6), job.project, to_json(resident.steps), to_json(checkpoints))
            progress.history.append(row)
        made = [document for each in (*checkpoints, finish) if each for document in each.documents or ()]
        if made:
            progress.uses.append(file_uses.by_job(job, made))
        return ended


def moment() -> float:
    """The time, to no more digits than survive the way into the database as JSON."""
    return round(time.time(), 5)


def _smaller(group: list[Resident]) -> list[list[Resident]]:
    """What to write in place of a group that is too large for the database, so that only the job to blame fails."""
    if half := len(group) // 2:
        return [group[half:], group[:half]]
    [resident] = group
    if resident.checkpoints:  # The job may still succeed without them.
        resident.checkpoints.clear()
    elif resident.finish and resident.finish.documents:
        resident.finish = Finish(resident.job.id, failure=_TOO_MANY_RESULTS)
    else:
        return []
    return [group]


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
