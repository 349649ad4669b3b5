"""Cleans up after a process that cannot: one that was killed with SIGKILL.

A janitor is a shell in a session of its own, reading from a pipe that only we hold. However we end, the pipe closes,
and the shell kills the process group that it was given and removes the folders.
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
        # Not subprocess.PIPE, which older versions of Python leak when they then run out of descriptors.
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
        """Have it clean up now. Call this only once."""
        os.close(self._pipe)

    def clean_up(self) -> None:
        """Have it clean up now, and wait until it is done."""
        self.begin()
        self._shell.wait()
