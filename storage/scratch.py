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
    (parent := root / "scratch").mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with (parent / "lock").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)  # Or a folder could be swept before it is locked.
            for folder in filter(Path.is_dir, parent.iterdir()):
                with suppress(OSError), (folder / "lock").open("w") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder, ignore_errors=True)
            own = Path(tempfile.mkdtemp(dir=parent))
            fcntl.flock(stack.enter_context((own / "lock").open("w")), fcntl.LOCK_EX)
        yield own
