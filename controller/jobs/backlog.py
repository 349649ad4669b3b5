"""The task database as the parent of the controller's node.

Jobs wait in the database, in lanes. A few of each lane are resident: in memory, and given to the node as tasks. A new
job becomes resident at once if its lane has room and nothing older; the rest are paged in, oldest first.

A stored job that cannot be read back fails, and its lane goes on.
"""

import asyncio
from collections.abc import Callable, Container, Iterable, Mapping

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

_JOBS_A_READ = 50
_RETRY = 5
"""Seconds until a lane is tried again whose jobs could not even be listed."""

_NOTHING_OLDER = 2**62

_Page = list[tuple[JobRecord, Task]]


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
        self.duty = Duty("backlog", self._fill_lanes)
        self.loaded_jobs: dict[int, LoadedJob] = {}
        self.open = True
        self._successor: Backlog | None = None

    def add(self, new: Iterable[JobRecord], secrets: Mapping[int, dict[str, str]]) -> None:
        """Take jobs that have just been committed, in the order of their ids."""
        tasks: list[Down] = []
        later: dict[Lane, int] = {}  # The first job of each lane that must wait in the database.
        for job in new:
            if (key := job.lane) in later:
                continue
            lane = self._lanes[key]
            if self.open and not lane.behind and lane.weight < self._lanes.allowance(job.project):
                self._admit(job, lane)
                tasks.append(_task(job, secrets.get(job.id, {}), []))
            else:
                later[key] = job.id
        for key, first in later.items():
            self.rescan(key, first)
        self._to_node(tasks)

    def add_transient(self, job: JobRecord, reply: asyncio.Future[Finish]) -> None:
        """Loads a transient job even if its lane is full, because it cannot wait in the database."""
        self._admit(job, self._lanes[job.lane])
        self.loaded_jobs[job.id].reply = reply
        self._to_node([replace(_task(job, {}, []), cache="off")])

    def rescan(self, key: Lane, job: int = 1) -> None:
        """The database has jobs under way in this lane, from this id on, that may not be resident."""
        if self._successor:
            self._successor.rescan(key, job)
        lane = self._lanes[key]
        lane.after = min(lane.after, job - 1) if lane.behind else job - 1
        lane.behind = True
        self._update(lane)

    def hand_over(self, successor: "Backlog") -> None:
        """A request that began before a reload may commit its job after it."""
        self._successor = successor
        for key in self._lanes:
            successor.rescan(key)

    def release(self, job: JobRecord, ended: bool) -> None:
        lane = self._lanes[job.lane]
        del self.loaded_jobs[job.id]
        self._lanes.add_weight(lane, -weight_of(job))
        if ended:
            self._update(lane)
        else:  # It was withdrawn, but may have been resumed or retried since.
            self.rescan(lane.key, job.id)

    def _update(self, lane: LaneState) -> None:
        if self._lanes.update(lane):
            self.duty.wake()

    async def _fill_lanes(self) -> None:
        for lane in self._lanes.take_due():
            if not self.open:
                return
            # A call of `rescan` while the page is read lowers `after` again, and so is not missed.
            after, lane.after = lane.after, _NOTHING_OLDER
            try:
                after = await self._page_in(lane, after)
            finally:
                lane.after = min(lane.after, after)
                lane.behind, lane.due = lane.after < _NOTHING_OLDER, False
                self._lanes.update(lane)

    async def _page_in(self, lane: LaneState, after: int) -> int:
        """Returns the id after which the lane may have more jobs."""
        room = max(1, self._lanes.allowance(lane.key.project) // 2)
        with ItemGuard("backlog", lane=lane.key):
            # Queued with the writes, so that it is woken in order with any change to these jobs.
            page, full = await self._database.write(self._load, lane.key, after, room)
            self._give_to_node(page, lane)
            return page[-1][0].id if full else _NOTHING_OLDER
        with ItemGuard("backlog", lane=lane.key):  # The page has failed. Taking its jobs one by one finds the cause.
            ids = await self._database.write(jobs.next_ids_in_lane, lane.key, after, min(room, _JOBS_A_READ))
            for job in ids:
                await self._page_in_alone(lane, job)
            return max(ids, default=_NOTHING_OLDER)
        asyncio.get_running_loop().call_later(_RETRY, self.rescan, lane.key, after + 1)
        return _NOTHING_OLDER

    async def _page_in_alone(self, lane: LaneState, id: int) -> None:
        with ItemGuard("backlog", job=public_id(id)):
            self._give_to_node(await self._database.write(self._load_alone, id), lane)
            return
        key = lane.key
        job = JobRecord(id, key.project, key.requester, key.flow, key.rank, None, "queued", StoredCommand(""))
        with ItemGuard("backlog", job=public_id(id)):  # Its own record names its callback, if that much can be read.
            [job] = await self._database.write(jobs.by_ids, [id])
        if self.open and id not in self.loaded_jobs:
            job.command.masks = ["unknown"]  # So that its ending erases any secrets that it has.
            self._admit(job, lane)
            self._to_journal(self.loaded_jobs[id], Finish(id, failure=jobs.DAMAGED_JOB))

    def _give_to_node(self, page: _Page, lane: LaneState) -> None:
        page = [(job, task) for job, task in page if job.id not in self.loaded_jobs and self.open]
        for job, _ in page:
            self._admit(job, lane)
        self._to_node([task for _, task in page])

    def _load(self, connection: Connection, lane: Lane, after: int, room: int) -> tuple[_Page, bool]:
        """The next jobs of a lane, and whether they fill the room, so that there may be more."""
        page: _Page = []
        while found := jobs.next_in_lane(connection, lane, after, min(room, _JOBS_A_READ)):
            for job in found:
                page.append((job, self._restored(connection, job)))
                room -= weight_of(job)
                if room <= 0:
                    return page, True
            after = found[-1].id
        return page, False

    def _load_alone(self, connection: Connection, id: int) -> _Page:
        return [(job, self._restored(connection, job)) for job in jobs.by_ids(connection, [id]) if job.runnable]

    def _restored(self, connection: Connection, job: JobRecord) -> Task:
        if job.command.definition not in self._definitions:
            raise Fault.from_failure(jobs.DAMAGED_JOB)
        secrets = jobs.secrets_of(connection, job.id) if job.command.masks else {}
        checkpoints = history.checkpoints(connection, job.id) if job.stages else []
        return _task(job, secrets, list(filter(self._intact, checkpoints)))

    def _intact(self, checkpoint: Checkpoint) -> bool:
        """Work whose file was found damaged, and removed, is done again."""
        return all(self._store.renew(file) for file in referenced_files(checkpoint.documents))

    def _admit(self, job: JobRecord, lane: LaneState) -> None:
        self.loaded_jobs[job.id] = LoadedJob(job)
        self._lanes.add_weight(lane, weight_of(job))


def _task(job: JobRecord, secrets: dict[str, str], checkpoints: list[Checkpoint]) -> Task:
    """To the controller's node a job is a task like any other, whose operation is the job's flow."""
    return Task(
        attempt=job.id,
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
