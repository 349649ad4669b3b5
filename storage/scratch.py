"""A process's folder for unfinished files. Its lock lets later processes tell it from a folder that was abandoned."""

import fcntl
import shutil
import tempfile
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch_folder(root: Path) -> Generator[Path]:
    """Creates and locks a folder, which the caller must remove. Also removes folders that crashes left behind."""
    parent = root / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with _locked(parent):  # Without this, a new folder could be removed before it is locked.
            for lock in parent.glob("tmp*/lock"):
                with suppress(OSError), _locked(lock.parent, wait=False):
                    shutil.rmtree(lock.parent, ignore_errors=True)
            own = Path(tempfile.mkdtemp(prefix="tmp", dir=parent))
            stack.enter_context(_locked(own))
        yield own


@contextmanager
def _locked(folder: Path, wait: bool = True) -> Generator[None]:
    with (folder / "lock").open("w") as lock:  # NFS locks only files that are open for writing.
        fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
