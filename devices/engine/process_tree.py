"""Measures and kills an engine's process together with its descendants."""

import os
import signal
import time
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

import psutil

from ...model.failure import is_shortage


class ProcessTree:
    def __init__(self, pid: int) -> None:
        """The process must be the leader of a process group."""
        self._root = psutil.Process(pid)
        self._descendants: list[psutil.Process] = []

    def memory(self, find_children: bool) -> int:
        """Returns the resident bytes of the processes. `find_children` is slow, since it reads the process table."""
        if find_children:
            self._descendants = _descendants(self._root.pid, _children_by_parent(int(time.monotonic())))
        total = 0
        for process in self._root, *self._descendants:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def kill(self) -> bool:
        """Kills the process group, and any descendants that have left it.

        Finding those needs file descriptors. If there are none, this returns False and must be called again.
        """
        try:
            try:
                with suppress(psutil.Error):
                    self._descendants += self._root.children(recursive=True)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._root.pid, signal.SIGKILL)
            for process in self._descendants:
                with suppress(psutil.Error):
                    process.kill()
        except Exception as error:
            if not is_shortage(error):
                raise
            return False
        return True


@lru_cache(maxsize=1)
def _children_by_parent(_second: int) -> dict[int, list[psutil.Process]]:
    """Reads the process table. The argument makes the cache expire, so this runs once a second for all engines."""
    children = defaultdict[int, list[psutil.Process]](list)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            children[process.ppid()].append(process)
    return children


def _descendants(pid: int, children: dict[int, list[psutil.Process]]) -> list[psutil.Process]:
    return [each for child in children.get(pid, ()) for each in (child, *_descendants(child.pid, children))]
