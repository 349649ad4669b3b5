"""Computes the geometry of plots, timelines and calendars. Positions are percentages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...model.messages import Step
from ...model.schedules import DAYS, Window

_DAY = 24 * 60


class Plot(NamedTuple):
    points: str
    """The `points` attribute of an SVG polyline."""
    peak: float


def plot(values: Sequence[float]) -> Plot:
    peak, last = max(values), len(values) - 1
    points = (f"{100 * n / last:.1f},{100 - 100 * value / (peak or 1):.0f}" for n, value in enumerate(values))
    return Plot(" ".join(points), peak)


@dataclass
class Track:
    """The attempts of one stage on one device."""

    stage: str
    device: str
    tasks: int = 0
    ran: float = 0
    bars: dict[str, list[list[float]]] = field(default_factory=lambda: {"queued": [], "running": [], "failed": []})
    """The start and end of each bar, by kind. Bars that touch are merged, so their number stays small."""

    def draw(self, kind: str, start: float, end: float) -> None:
        bars = self.bars[kind]
        while bars and start <= bars[-1][1] + 0.2:
            start = min(start, bars.pop()[0])
        bars.append([start, end])


def timeline(steps: list[Step], began: float, ended: float) -> list[Track]:
    def position(moment: float) -> float:
        return round(min(100, max(0, 100 * (moment - began) / max(ended - began, 1e-6))), 2)

    tracks: dict[tuple[str, str], Track] = {}
    for step in sorted(steps, key=lambda step: step.ended):
        key, started = (step.stage, step.device), step.ended - step.ran
        track = tracks.setdefault(key, Track(*key))
        track.tasks += 1
        track.ran += step.ran
        track.draw("queued", position(started - step.waited), position(started))
        track.draw("running" if step.state == "succeeded" else "failed", position(started), position(step.ended))
    return sorted(tracks.values(), key=lambda track: (track.bars["queued"][0][0], track.stage))


class Block(NamedTuple):
    top: float
    height: float
    label: str


def calendar(windows: Sequence[Window]) -> dict[str, list[Block]]:
    """Returns the blocks to draw on each day. A window that runs past midnight has a block on both days."""
    days: dict[str, list[Block]] = {day: [] for day in DAYS}
    for window in windows:
        start, end = _minutes(window.start), _minutes(window.end)
        if end <= start:
            end += _DAY
        for day in window.days:
            days[day].append(_block(start, min(end, _DAY), f"{window.start}–{window.end}"))
            if end > _DAY:
                next_day = DAYS[(DAYS.index(day) + 1) % 7]
                days[next_day].append(_block(0, end - _DAY, f"until {window.end}"))
    return days


def _block(start: int, end: int, label: str) -> Block:
    return Block(100 * start / _DAY, 100 * (end - start) / _DAY, label)


def _minutes(clock: str) -> int:
    hours, _, minutes = clock.partition(":")
    return int(hours) * 60 + int(minutes)
