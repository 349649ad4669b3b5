"""What every benchmark shares.

A benchmark is a module in this folder, named in `__main__.py`. Its docstring is its title and its method, as
docs/performance.md prints them, and its `measure(folder)` yields rows. The folder is for scratch.
"""

import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Row:
    what: str
    ours: str
    peer: str = ""
    """Its name and its figure."""
    ratio: float | None = None
    """Above 1, Oakgall is better."""
    target: str = ""
    met: bool | None = None


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_time(action: Callable[[], object], repeats: int) -> float:
    return statistics.median(timed(action) for _ in range(repeats))


def megabytes(pid: int, with_children: bool = False) -> float:
    """Resident memory."""
    process, total = psutil.Process(pid), 0
    for each in [process, *(process.children(recursive=True) if with_children else ())]:
        with suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total / 1e6
