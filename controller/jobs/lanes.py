"""Decides how many of each lane's jobs may be in memory, and which lane is paged in next.

Memory is shared out between projects first, so no project's lanes can crowd another's out or delay their paging.
A small job weighs 1.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from ..database.records import JobRecord, Lane

_LANE_WEIGHT = 2000
"""Of one lane's jobs in memory: enough to keep short tasks sent ahead to every leaf."""
_SHARED_WEIGHT, _LANE_WEIGHT_IN_A_CROWD = 10_000, 8
"""The projects that have jobs share the first equally. Once a project has its part, each of its lanes gets little."""
_PROJECT_WEIGHT = 30_000
"""Callers can open thousands of lanes by their priorities. Past this, a project's lanes wait, the highest first."""


@dataclass(eq=False, slots=True)
class LaneState:
    key: Lane
    weight: int = 0
    """Of its resident jobs."""
    behind: bool = False
    """The database may have jobs of this lane that are not resident."""
    after: int = 0
    """None of those has an id up to this."""
    due: bool = False
    """It waits to be paged in, or is being paged in."""


@dataclass(slots=True)
class _Project:
    weight: int = 0
    lanes: dict[Lane, LaneState] = field(default_factory=dict[Lane, LaneState])
    due: list[tuple[int, int, LaneState]] = field(default_factory=list[tuple[int, int, LaneState]])
    """A heap, by rank and then by turn."""


class Lanes:
    """Keeps only the lanes that have resident jobs or are behind. Call `update` after a lane has changed."""

    def __init__(self) -> None:
        self._projects: dict[str, _Project] = {}
        self._turns = count()

    def __iter__(self) -> Iterator[Lane]:
        return (key for project in self._projects.values() for key in project.lanes)

    def __getitem__(self, key: Lane) -> LaneState:
        if (project := self._projects.get(key.project)) is None:
            project = self._projects[key.project] = _Project()
        if (lane := project.lanes.get(key)) is None:
            lane = project.lanes[key] = LaneState(key)
        return lane

    def allowance(self, project: str) -> int:
        """The weight that each of the project's lanes may have now."""
        weight, part = self._projects[project].weight, _SHARED_WEIGHT // len(self._projects)
        if weight < part:
            return min(part, _LANE_WEIGHT)
        return _LANE_WEIGHT_IN_A_CROWD if weight < _PROJECT_WEIGHT else 0

    def add_weight(self, lane: LaneState, weight: int) -> None:
        lane.weight += weight
        self._projects[lane.key.project].weight += weight

    def update(self, lane: LaneState) -> bool:
        """Returns whether its project has a lane to page in."""
        key, project = lane.key, self._projects[lane.key.project]
        if lane.behind and not lane.due and lane.weight <= self.allowance(key.project) // 2:
            lane.due = True
            heapq.heappush(project.due, (-key.rank, next(self._turns), lane))
        elif not (lane.behind or lane.weight):
            del project.lanes[key]
            if not project.lanes:
                del self._projects[key.project]
        return bool(project.due)

    def take_due(self) -> Iterator[LaneState]:
        """One lane of each project in turn, while any is due. A lane stays `due` until the caller clears that."""
        while ready := [each for name, each in self._projects.items() if each.due and self.allowance(name)]:
            for project in ready:
                yield heapq.heappop(project.due)[2]


def weight_of(job: JobRecord) -> int:
    """Memory goes by documents. The cap leaves room in a lane for twenty jobs, however large, to take turns."""
    return min(1 + len(job.command.documents) // 10, _LANE_WEIGHT // 20)
