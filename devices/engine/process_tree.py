"""An engine's process with all that it has started, to measure and to kill."""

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
        """The process must lead a process group."""
        self._root = psutil.Process(pid)
        self._descendants: list[psutil.Process] = []

    def memory(self, find_children: bool) -> int:
        """Resident bytes. Finding the children anew means reading the whole process table."""
        if find_children:
            self._descendants = _descendants(self._root.pid, _children_by_parent(int(time.monotonic())))
        total = 0
        for process in self._root, *self._descendants:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def kill(self) -> bool:
        """Kill the group at once, and the descendants that have left it.

        Finding those takes file descriptors. Returns False if there were none, and must then be called again.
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
    """Read once a second, however many engines ask."""
    children = defaultdict[int, list[psutil.Process]](list)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            children[process.ppid()].append(process)
    return children


def _descendants(pid: int, children: dict[int, list[psutil.Process]]) -> list[psutil.Process]:
    return [each for child in children.get(pid, ()) for each in (child, *_descendants(child.pid, children))]
