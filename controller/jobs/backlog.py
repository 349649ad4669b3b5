"""Loads jobs from the task database into the root node. To that node, the backlog is its parent.

Jobs wait in the database, in lanes. Only some jobs of each lane are loaded, which means that they are in memory and the
node has them as tasks. A new job is loaded at once if its lane has room and no older job is waiting. The others are
loaded later, oldest first.

A stored job that cannot be read back fails, and the rest of its lane continues.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from ...devices.duty import Duty, ItemGuard
from ...model.document import referenced_files
from ...model.failure import Fault
from ...model.job import public_id
from ...model.messages import Checkpoint, Down, Finish, Task
from ...storage.store import Store
from ..database import history, jobs
from ..database.connection import Database
from ..database.records import JobRecord, Lane, StoredCommand
from .journal import LoadedJob
from .lanes import Lanes, LaneState, weight_of

_JOBS_PER_READ = 50
_RETRY = 5
"""Seconds until the next try, if not even the ids of a lane's jobs could be read."""

_END_OF_LANE = 2**62
"""A job id above all real ones. As `LaneState.after`, it means that no job of the lane is left to load."""

_JobTasks = list[tuple[JobRecord, Task]]


class Backlog:
    def __init__(
        self,
        database: Database,
        store: Store,
        definitions: Container[str],
        to_node: Callable[[list[Down]], None],
        to_journal: Callable[[LoadedJob, Finish], None],
    ) -> None:
        self._database = database
        self._store = store
        self._definitions = definitions
        self._to_node = to_node
        self._to_journal = to_journal
        self._lanes = Lanes()
        self._successor: Backlog | None = None
        self.duty = Duty("backlog", self._fill_lanes)
        self.loaded_jobs: dict[int, LoadedJob] = {}
        self.unfinished = Counter[str]()
        """How many jobs of each project are not in a final state, whether they are loaded or not."""
        self.open = True
        """Whether jobs are being loaded. They are not while the controller drains."""

    async def start(self) -> None:
        self.unfinished = await self._database.read(jobs.count_unfinished)
        for lane in await self._database.read(jobs.runnable_lanes):
            self.rescan(lane)

    def add(self, new: Sequence[JobRecord], secrets: Mapping[int, dict[str, str]]) -> None:
        """Takes jobs that have just been committed, in the order of their ids."""
        self.unfinished.update(job.project for job in new)
        tasks: list[Down] = []
        first_waiting: dict[Lane, int] = {}
        for job in new:
            if not job.runnable or (key := job.lane) in first_waiting:
                continue
            lane = self._lanes[key]
            if self.open and not lane.has_waiting and lane.weight < self._lanes.allowance(job.project):
                self._mark_loaded(job, lane)
                tasks.append(_task(job, secrets.get(job.id, {}), []))
            else:
                first_waiting[key] = job.id
        for key, first in first_waiting.items():
            self.rescan(key, first)
        self._to_node(tasks)

    def add_transient(self, job: JobRecord, reply: asyncio.Future[Finish]) -> None:
        """Loads a transient job even if its lane is full, because it cannot wait in the database."""
        self._mark_loaded(job, self._lanes[job.lane])
        self.loaded_jobs[job.id].reply = reply
        self._to_node([replace(_task(job, {}, []), cache="off")])

    def rescan(self, key: Lane, first: int = 1) -> None:
        """Looks in the database for runnable jobs of this lane that are not loaded, starting at the id `first`."""
        if self._successor:
            self._successor.rescan(key, first)
        lane = self._lanes[key]
        lane.after = min(lane.after, first - 1) if lane.has_waiting else first - 1
        lane.has_waiting = True
        self._update(lane)

    def hand_over(self, successor: "Backlog") -> None:
        """Passes all rescans on, because a request that began before a reload may commit its job after it."""
        self._successor = successor
        for key in self._lanes:
            successor.rescan(key)

    def release(self, job: JobRecord, ended: bool) -> None:
        lane = self._lanes[job.lane]
        del self.loaded_jobs[job.id]
        self._lanes.add_weight(lane, -weight_of(job))
        if ended:
            self._update(lane)
        else:  # The job was withdrawn, but it may have been resumed or retried since.
            self.rescan(lane.key, job.id)

    def _update(self, lane: LaneState) -> None:
        if self._lanes.update(lane):
            self.duty.wake()

    async def _fill_lanes(self) -> None:
        for lane in self._lanes.take_due():
            if not self.open:
                return
            # A `rescan` during the read lowers `lane.after` again, so it is not missed.
            after, lane.after = lane.after, _END_OF_LANE
            try:
                after = await self._fill(lane, after)
            finally:
                lane.after = min(lane.after, after)
                lane.has_waiting, lane.due = lane.after < _END_OF_LANE, False
                self._lanes.update(lane)

    async def _fill(self, lane: LaneState, after: int) -> int:
        """Loads the lane's next jobs. Returns the id after which it may have more."""
        room = max(1, self._lanes.allowance(lane.key.project) // 2)
        with ItemGuard("backlog", lane=lane.key):
            # The read is queued with the writes, so that it completes in order with any change to these jobs.
            found, has_more = await self._database.write(self._read_next, lane.key, after, room)
            self._load(found, lane)
            return found[-1][0].id if has_more else _END_OF_LANE
        with ItemGuard("backlog", lane=lane.key):  # That has failed. Loading the jobs one by one isolates the cause.
            ids = await self._database.write(jobs.next_ids_in_lane, lane.key, after, min(room, _JOBS_PER_READ))
            for id in ids:
                await self._load_or_fail(lane, id)
            return max(ids, default=_END_OF_LANE)
        asyncio.get_running_loop().call_later(_RETRY, self.rescan, lane.key, after + 1)
        return _END_OF_LANE

    async def _load_or_fail(self, lane: LaneState, id: int) -> None:
        with ItemGuard("backlog", job=public_id(id)):
            self._load(await self._database.write(self._read_one, id), lane)
            return
        job = JobRecord(id, **lane.key._asdict(), cmd_id=None, state="queued", command=StoredCommand(""))
        with ItemGuard("backlog", job=public_id(id)):  # The stored record is better, because it names the callback.
            [job] = await self._database.write(jobs.by_ids, [id])
        if self.open and id not in self.loaded_jobs:
            job.command.masks = ["unknown"]  # The job may have secrets, which must be erased when it ends.
            self._mark_loaded(job, lane)
            self._to_journal(self.loaded_jobs[id], Finish(id, failure=jobs.DAMAGED_JOB))

    def _load(self, found: _JobTasks, lane: LaneState) -> None:
        new = [(job, task) for job, task in found if job.id not in self.loaded_jobs and self.open]
        for job, _ in new:
            self._mark_loaded(job, lane)
        self._to_node([task for _, task in new])

    def _mark_loaded(self, job: JobRecord, lane: LaneState) -> None:
        self.loaded_jobs[job.id] = LoadedJob(job)
        self._lanes.add_weight(lane, weight_of(job))

    def _read_next(self, connection: Connection, lane: Lane, after: int, room: int) -> tuple[_JobTasks, bool]:
        """Returns as many of the lane's next jobs as fit in `room`, and whether there may be more."""
        found: _JobTasks = []
        while records := jobs.next_in_lane(connection, lane, after, min(room, _JOBS_PER_READ)):
            for job in records:
                found.append((job, self._read_task(connection, job)))
                room -= weight_of(job)
                if room <= 0:
                    return found, True
            after = records[-1].id
        return found, False

    def _read_one(self, connection: Connection, id: int) -> _JobTasks:
        return [(job, self._read_task(connection, job)) for job in jobs.by_ids(connection, [id]) if job.runnable]

    def _read_task(self, connection: Connection, job: JobRecord) -> Task:
        if job.command.definition not in self._definitions:
            raise Fault.from_failure(jobs.DAMAGED_JOB)
        secrets = jobs.secrets_of(connection, job.id) if job.command.masks else {}
        checkpoints = history.checkpoints(connection, job.id) if job.stages else []
        return _task(job, secrets, list(filter(self._has_its_files, checkpoints)))

    def _has_its_files(self, checkpoint: Checkpoint) -> bool:
        """The store removes a file that it finds damaged. The work that made the file is then done again."""
        return all(self._store.renew(file) for file in referenced_files(checkpoint.documents))


def _task(job: JobRecord, secrets: dict[str, str], checkpoints: list[Checkpoint]) -> Task:
    """To the root node, a job is a task like any other, whose operation is the job's flow."""
    return Task(
        attempt=job.id,  # Replies name only the attempt. A job is loaded at most once at a time, so its id is unique.
        job=job.id,
        project=job.project,
        requester=job.requester,
        rank=job.rank,
        operation=job.command.definition,
        documents=job.command.documents,
        params=job.command.params,
        secrets=secrets,
        checkpoints=checkpoints,
        assets=job.command.assets,
        cache="refresh" if job.command.refresh else "use",
    )
