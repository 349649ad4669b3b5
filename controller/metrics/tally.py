"""What one operation has done, in all and over the last hour."""

import time
from collections import deque
from dataclasses import dataclass
from itertools import takewhile

from ...model.messages import Step

TICK = 2
HOUR = 3600


@dataclass(slots=True)
class Moment:
    """A stretch of time, from `time` on."""

    time: float
    depth: int = 0
    tasks: int = 0
    batched: int = 0
    waited: float = 0
    ran: float = 0


class Tally:
    def __init__(self) -> None:
        self.tasks = {"succeeded": 0, "failed": 0}
        self.waited = self.ran = 0.0
        self._moments = deque[Moment](maxlen=HOUR // TICK)
        """One for each tick in which something happened."""

    def at(self, now: float) -> Moment:
        if not self._moments or now >= self._moments[-1].time + TICK:
            self._moments.append(Moment(now - now % TICK))
        return self._moments[-1]

    def count(self, step: Step, batched: bool) -> None:
        self.tasks[step.state] += 1
        self.waited += step.waited
        self.ran += step.ran
        moment = self.at(time.time())  # Not the step's own time, which is another host's.
        moment.tasks += 1
        moment.batched += batched
        moment.waited += step.waited
        moment.ran += step.ran

    def since(self, start: float) -> Moment:
        """The sum of the moments since then. It begins with the first of them."""
        total = Moment(time.time())
        for moment in self._latest(start):
            total.time = moment.time
            total.tasks += moment.tasks
            total.batched += moment.batched
            total.waited += moment.waited
            total.ran += moment.ran
        return total

    def series(self, seconds: int, points: int) -> tuple[list[int], list[float]]:
        """The greatest depth and the rate in each of some equal stretches, up to the last that is complete."""
        width = seconds / points
        start = time.time() // width * width - seconds
        depths, rates = [0] * points, [0.0] * points
        for moment in self._latest(start):
            if (point := int((moment.time - start) / width)) < points:
                depths[point] = max(depths[point], moment.depth)
                rates[point] += moment.tasks / width
        return depths, rates

    def _latest(self, start: float) -> list[Moment]:
        return list(takewhile(lambda moment: moment.time >= start, reversed(self._moments)))
