"""A process's folder for unfinished files. It is locked while the process lives, so that the next can tell litter."""

import fcntl
import shutil
import tempfile
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch_folder(root: Path) -> Generator[Path]:
    """Also removes the folders that a loss of power left behind. The new one is the caller's to remove."""
    parent = root / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with _locked(parent):  # Or a new folder could be swept before it is locked.
            for lock in parent.glob("tmp*/lock"):
                with suppress(OSError), _locked(lock.parent, wait=False):
                    shutil.rmtree(lock.parent, ignore_errors=True)
            own = Path(tempfile.mkdtemp(prefix="tmp", dir=parent))
            stack.enter_context(_locked(own))
        yield own


@contextmanager
def _locked(folder: Path, wait: bool = True) -> Generator[None]:
    with (folder / "lock").open("w") as lock:  # For writing, or NFS would refuse the lock.
        fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
