"""Cleans up after a process that cannot: one that was killed with SIGKILL.

A janitor is a shell in a session of its own, reading from a pipe that only we hold. However we end, the pipe closes,
and the shell kills the process group that it was given and removes the folders.
"""

import subprocess
from pathlib import Path

_SCRIPT = 'read _; [ "$0" = none ] || kill -s KILL -- "-$0"; rm -rf "$@" || { sleep 1; rm -rf "$@"; }'


class Janitor:
    def __init__(self, *folders: Path, group: int | None = None) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, str(group or "none"), *folders],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def clean_up(self) -> None:
        """Have it done now, and wait for that."""
        self._shell.communicate()
