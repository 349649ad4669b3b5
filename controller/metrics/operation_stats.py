"""Records the activity of one operation, in total and over the last hour."""

import time
from collections import deque
from dataclasses import dataclass
from itertools import takewhile

from ...model.messages import Step

TICK = 2
"""The length of a period, in seconds."""
_HOUR = 3600


@dataclass(slots=True)
class Period:
    """The activity in one tick, or the sum of several ticks."""

    start: float
    depth: int = 0
    tasks: int = 0
    batched: int = 0
    waited: float = 0
    ran: float = 0


class OperationStats:
    def __init__(self) -> None:
        self.tasks = {"succeeded": 0, "failed": 0}
        self.waited = self.ran = 0.0
        self._periods = deque[Period](maxlen=_HOUR // TICK)
        """Only the ticks in which something happened have a period."""

    def at(self, now: float) -> Period:
        """Returns the period that contains this time, and adds it if it is new."""
        while self._periods and self._periods[-1].start > now:  # The clock has been set back.
            self._periods.pop()
        if not self._periods or now >= self._periods[-1].start + TICK:
            self._periods.append(Period(now - now % TICK))
        return self._periods[-1]

    def count(self, step: Step, batched: bool) -> None:
        self.tasks[step.state] += 1
        self.waited += step.waited
        self.ran += step.ran
        period = self.at(time.time())  # The step's own time comes from another host's clock.
        period.tasks += 1
        period.batched += batched
        period.waited += step.waited
        period.ran += step.ran

    def since(self, start: float) -> Period:
        """Returns the sum of the periods since `start`. The sum starts when the first of them does."""
        total = Period(time.time())
        for period in self._latest(start):
            total.start = period.start
            total.tasks += period.tasks
            total.batched += period.batched
            total.waited += period.waited
            total.ran += period.ran
        return total

    def series(self, seconds: int, points: int) -> tuple[list[int], list[float]]:
        """Returns the peak depth and the rate in each of `points` equal intervals, up to the last complete one."""
        width = seconds / points
        start = time.time() // width * width - seconds
        depths, rates = [0] * points, [0.0] * points
        for period in self._latest(start):
            if (point := int((period.start - start) / width)) < points:
                depths[point] = max(depths[point], period.depth)
                rates[point] += period.tasks / width
        return depths, rates

    def _latest(self, start: float) -> list[Period]:
        return list(takewhile(lambda period: period.start >= start, reversed(self._periods)))
