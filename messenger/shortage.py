"""Tracks whether this process is short of file descriptors, memory or processes.

A shortage is no task's fault and usually passes, so work waits for it to end, and the host is not ready meanwhile.
"""

import math
import os
import time

import structlog

log = structlog.get_logger()

_OVER_AFTER = 2
"""A shortage counts as over once nothing has run into it for this many seconds."""


class Shortage:
    def __init__(self) -> None:
        self._began = self._last_seen = -math.inf

    def note(self, error: Exception) -> float:
        """Records that work has run into a shortage. Returns how many seconds it has lasted."""
        now = time.monotonic()
        if now - self._last_seen > _OVER_AFTER:
            self._began = now
            log.warning("the host is short of resources, and tasks wait", reason=str(error) or repr(error))
        self._last_seen = now
        return now - self._began

    def is_present(self) -> bool:
        try:
            os.close(os.open(os.devnull, os.O_RDONLY))
        except OSError:
            return True
        return time.monotonic() - self._last_seen <= _OVER_AFTER


shortage = Shortage()
"""The limits belong to the process, so all its devices share this."""
