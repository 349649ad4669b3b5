"""Cleans up after a process, even if that process is killed with SIGKILL.

A janitor is a shell in its own session that reads from a pipe which only this process holds open. However this process
ends, the pipe closes. The shell then kills the given process group and removes the given folders.
"""

import os
import subprocess
from pathlib import Path

# The last removal replaces the shell, so it is done even if the shell cannot fork.
_SCRIPT = """
trap 'exec rm -rf "$@"' EXIT
read _
[ "$0" = none ] || kill -s KILL -- "-$0"
rm -rf "$@" || sleep 1
"""


class Janitor:
    def __init__(self, *folders: Path, group: int | None = None) -> None:
        # Older versions of Python leak a subprocess.PIPE if they run out of file descriptors, so make the pipe here.
        theirs, self._pipe = os.pipe()
        try:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, str(group or "none"), *folders],
                stdin=theirs,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except BaseException:
            os.close(self._pipe)
            raise
        finally:
            os.close(theirs)

    @property
    def is_done(self) -> bool:
        return self._shell.poll() is not None

    def begin(self) -> None:
        """Starts the clean-up. Call this only once."""
        os.close(self._pipe)

    def clean_up(self) -> None:
        """Starts the clean-up, and waits until it is done."""
        self.begin()
        self._shell.wait()
