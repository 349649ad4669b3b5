"""The task database as the parent of the controller's node.

Jobs wait in the database, in lanes. A few of each lane are resident: in memory, and given to the node as tasks. A new
job becomes resident at once if its lane has room and nothing older; the rest are paged in, oldest first.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from ..devices.duty import Duty
from ..model.document import files_of
from ..model.failure import Fault
from ..model.messages import Checkpoint, Down, Task
from ..storage.store import Store
from .database import jobs
from .database.connection import Database
from .database.records import JobRecord, Lane
from .journal import Resident

_LANE_WEIGHT = 2000
"""Of one lane's jobs in memory, where a small job weighs 1: enough to keep short tasks sent ahead to every leaf."""
_CROWD, _LANE_WEIGHT_IN_A_CROWD = 10_000, 8
"""With so much in memory over all lanes, each lane gets only a little."""
_JOBS_A_READ = 50

_NOTHING_OLDER = 2**62

_Page = list[tuple[JobRecord, Task]]


@dataclass
class _LaneState:
    weight: int = 0
    """Of its resident jobs."""
    behind: bool = False
    """The database may have jobs of this lane that are not resident."""
    after: int = 0
    """None of those has an id up to this."""
    changes: int = 0
    """Counts the calls of `look_again`, so that one made while a page is being read is not missed."""


class Backlog:
    def __init__(self, database: Database, store: Store, to_node: Callable[[list[Down]], None]) -> None:
        self._database = database
        self._store = store
        self._to_node = to_node
        self._lanes: defaultdict[Lane, _LaneState] = defaultdict(_LaneState)
        self._weight = 0
        self.duty = Duty("backlog", self._fill_lanes)
        self.residents: dict[int, Resident] = {}
        self.open = True
        self._successor: Backlog | None = None

    def add(self, new: Iterable[JobRecord], secrets: Mapping[int, dict[str, str]]) -> None:
        """Take jobs that have just been committed."""
        tasks: list[Down] = []
        for job in new:
            lane = self._lanes[job.lane]
            if self.open and not lane.behind and lane.weight < self._allowance():
                self._admit(job, lane)
                tasks.append(_task(job, secrets.get(job.id, {}), []))
            else:
                self.look_again(job.lane, job.id)
        self._to_node(tasks)

    def look_again(self, key: Lane, job: int = 1) -> None:
        """The database has jobs under way in this lane, from this id on, that may not be resident."""
        if self._successor:
            self._successor.look_again(key, job)
        lane = self._lanes[key]
        lane.after = min(lane.after, job - 1) if lane.behind else job - 1
        lane.behind = True
        lane.changes += 1
        self.duty.wake()

    def hand_over(self, successor: "Backlog") -> None:
        """A request that began before a reload may commit its job after it."""
        self._successor = successor
        for key in self._lanes:
            successor.look_again(key)

    def release(self, job: JobRecord, ended: bool) -> None:
        key = job.lane
        lane = self._lanes[key]
        del self.residents[job.id]
        lane.weight -= _weight(job)
        self._weight -= _weight(job)
        if not ended:  # It was withdrawn, but may have been resumed or retried since.
            self.look_again(key, job.id)
        elif lane.behind:
            self.duty.wake()
        elif not lane.weight:
            del self._lanes[key]

    def _allowance(self) -> int:
        return _LANE_WEIGHT if self._weight < _CROWD else _LANE_WEIGHT_IN_A_CROWD

    async def _fill_lanes(self) -> None:
        for key, lane in list(self._lanes.items()):
            if self.open and lane.behind and lane.weight <= self._allowance() // 2:
                await self._page_in(key, lane)

    async def _page_in(self, key: Lane, lane: _LaneState) -> None:
        after, changes = lane.after, lane.changes
        lane.after = _NOTHING_OLDER
        try:
            # Queued with the writes, so that it is woken in order with any change to these jobs.
            page, full = await self._database.write(self._load, key, after, self._allowance() // 2)
        except Fault:
            lane.after = min(lane.after, after)
            raise
        if full:
            lane.after = min(lane.after, page[-1][0].id)
            self.duty.wake()
        lane.behind = full or lane.changes != changes
        page = [(job, task) for job, task in page if job.id not in self.residents and self.open]
        for job, _ in page:
            self._admit(job, lane)
        self._to_node([task for _, task in page])

    def _load(self, connection: Connection, lane: Lane, after: int, room: int) -> tuple[_Page, bool]:
        """The next jobs of a lane, and whether they fill the room, so that there may be more."""
        page: _Page = []
        while found := jobs.next_in_lane(connection, lane, after, min(room, _JOBS_A_READ)):
            for job in found:
                secrets = jobs.secrets_of(connection, job.id) if job.command.masks else {}
                checkpoints = jobs.checkpoints(connection, job.id) if job.stages else []
                page.append((job, _task(job, secrets, list(filter(self._intact, checkpoints)))))
                room -= _weight(job)
                if room <= 0:
                    return page, True
            after = found[-1].id
        return page, False

    def _intact(self, checkpoint: Checkpoint) -> bool:
        """Work whose file was found damaged, and removed, is done again."""
        return all(self._store.renew(file) for file in files_of(checkpoint.documents))

    def _admit(self, job: JobRecord, lane: _LaneState) -> None:
        self.residents[job.id] = Resident(job)
        lane.weight += _weight(job)
        self._weight += _weight(job)


def _weight(job: JobRecord) -> int:
    """Memory goes by documents. The cap leaves room in a lane for twenty jobs, however large, to take turns."""
    return min(1 + len(job.command.documents) // 10, _LANE_WEIGHT // 20)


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
    )
