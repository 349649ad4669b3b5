"""Decides how many of each lane's jobs may be in memory, and which lane is filled next.

Memory is counted in weight, and a small job weighs 1. It is divided between the projects first, so that no project's
lanes can crowd out or delay those of another.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from ..database.records import JobRecord, Lane

_LANE_WEIGHT = 2000
"""The most that one lane may have loaded. It is enough to keep every leaf supplied with short tasks."""
_SHARED_WEIGHT = 10_000
"""The projects that have jobs get equal parts of this."""
_SMALL_LANE_WEIGHT = 8
"""What each lane may have once its project has used up its part."""
_PROJECT_WEIGHT = 30_000
"""A hard limit, since callers can open thousands of lanes by varying the priority. Beyond it, lanes wait by rank."""


@dataclass(eq=False, slots=True)
class LaneState:
    key: Lane
    weight: int = 0
    """The total weight of its loaded jobs."""
    has_waiting: bool = False
    """Whether the database may have runnable jobs of this lane that are not loaded."""
    after: int = 0
    """All of those waiting jobs have a higher id than this."""
    due: bool = False
    """Whether the lane is queued to be filled, or is being filled."""


@dataclass(slots=True)
class _ProjectLanes:
    weight: int = 0
    lanes: dict[Lane, LaneState] = field(default_factory=dict[Lane, LaneState])
    due: list[tuple[int, int, LaneState]] = field(default_factory=list[tuple[int, int, LaneState]])
    """A heap of the lanes to fill: the highest rank first, and then in the order in which they became due."""


class Lanes:
    """The lanes that have loaded or waiting jobs. Call `update` after changing a lane."""

    def __init__(self) -> None:
        self._projects: dict[str, _ProjectLanes] = {}
        self._turns = count()

    def __iter__(self) -> Iterator[Lane]:
        return (key for project in self._projects.values() for key in project.lanes)

    def __getitem__(self, key: Lane) -> LaneState:
        if (project := self._projects.get(key.project)) is None:
            project = self._projects[key.project] = _ProjectLanes()
        if (lane := project.lanes.get(key)) is None:
            lane = project.lanes[key] = LaneState(key)
        return lane

    def allowance(self, project: str) -> int:
        """Returns the weight that each of the project's lanes may have now."""
        weight, part = self._projects[project].weight, _SHARED_WEIGHT // len(self._projects)
        if weight < part:
            return min(part, _LANE_WEIGHT)
        return _SMALL_LANE_WEIGHT if weight < _PROJECT_WEIGHT else 0

    def add_weight(self, lane: LaneState, weight: int) -> None:
        lane.weight += weight
        self._projects[lane.key.project].weight += weight

    def update(self, lane: LaneState) -> bool:
        """Queues the lane if it needs filling, or drops it if it is empty. Returns whether its project has one due."""
        key, project = lane.key, self._projects[lane.key.project]
        if lane.has_waiting and not lane.due and lane.weight <= self.allowance(key.project) // 2:
            lane.due = True
            heapq.heappush(project.due, (-key.rank, next(self._turns), lane))
        elif not (lane.has_waiting or lane.weight):
            del project.lanes[key]
            if not project.lanes:
                del self._projects[key.project]
        return bool(project.due)

    def take_due(self) -> Iterator[LaneState]:
        """Yields the due lanes, one of each project in turn. A lane stays `due` until the caller clears that."""
        while ready := [each for name, each in self._projects.items() if each.due and self.allowance(name)]:
            for project in ready:
                yield heapq.heappop(project.due)[2]


def weight_of(job: JobRecord) -> int:
    """Memory grows with the documents. The cap lets twenty jobs of any size be loaded and take turns."""
    return min(1 + len(job.command.documents) // 10, _LANE_WEIGHT // 20)
