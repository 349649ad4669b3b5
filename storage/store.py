"""A folder of files named by their SHA-256.

A file appears under its name whole or not at all. Writing does not wait for the disk: whoever records a reference
calls `sync` first. A collection spares the files that were held when it began (see holds.py). A put, even of a known
file, renews the file's time, and so the collection also spares all that is put after it began.
"""

import filecmp
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..model.document import Blob
from ..model.failure import Fault
from .holds import NOTES, Hold, Holds, new_note, read_notes

if TYPE_CHECKING:
    from typing_extensions import Buffer

InUse = Callable[[list[str]], set[str]]

SHA256 = re.compile("[0-9a-f]{64}")
PAIRING_FILE = "cluster"
"""The file that says which task database the store belongs to."""
CACHE_SECONDS = 3600
"""How long a mere copy of a file is kept after a task has needed it."""
_FEW_SYNCS, _SYNCS_AT_ONCE = 4, 16


def relative_path(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


class Store:
    bucket = ""
    """The address of the bucket through which the hosts share files, if there is one."""

    def __init__(self, root: Path, incoming: Path | None = None) -> None:
        """`incoming` holds unfinished files, and must be on the same file system."""
        self.root = root
        self.incoming = incoming or root / "incoming"
        self.incoming.mkdir(parents=True, exist_ok=True)
        self.job = 0
        """In an engine, the job for which files are being put."""
        self.holds = Holds()
        self.on_error: Callable[[Exception, str], None] = _raise
        """Told why a file, given by its hash, could not be removed."""
        self._synced_folders: set[Path] = set()

    def __str__(self) -> str:
        return str(self.root)

    def pairing_id(self) -> str:
        return (self.root / PAIRING_FILE).read_text().strip() if (self.root / PAIRING_FILE).exists() else ""

    def set_pairing_id(self, mark: str) -> None:
        (partial := self.incoming / PAIRING_FILE).write_text(mark)
        sync_path(partial)
        partial.replace(self.root / PAIRING_FILE)
        sync_path(self.root)

    def path(self, sha256: str) -> Path:
        return self.root / relative_path(sha256)

    def has_locally(self, file: Blob) -> bool:
        """Whether the file is in this host's folder."""
        return self.path(file.sha256).exists()

    def renew(self, file: Blob) -> bool:
        """Count a file as put just now. False if the store does not have it."""
        return self.renew_locally(file)

    def renew_locally(self, file: Blob) -> bool:
        self.holds.add(file)
        try:
            os.utime(self.path(file.sha256))
        except FileNotFoundError:
            return False
        return True

    def verified_path(self, file: Blob) -> Path:
        """The path of a file that still is what its name says. A damaged one is removed, so that a put heals it."""
        path = self.path(file.sha256)
        with suppress(FileNotFoundError):
            status = path.stat()
            if _digest(path, version=(status.st_ino, status.st_ctime_ns)) == file.sha256:
                return path
            path.unlink()
        raise Fault(
            "corrupt-file",
            f"The stored file {file.sha256[:12]} is damaged or gone.",
            "Check the disk, then retry the job or send the file again.",
            "passing",
        )

    def writer(self) -> "StoreWriter":
        return StoreWriter(self)

    def put(self, content: bytes) -> Blob:
        with self.writer() as writer:
            writer.write(content)
            return writer.finish()

    def adopt(self, path: Path) -> Blob:
        """Move a file into the store."""
        if path == self.path(path.name):  # Others may be reading it, and a kill in mid-move would lose it.
            return Blob(path.name, path.stat().st_size)
        moved = Path(shutil.move(path, self.incoming / uuid.uuid4().hex))
        with moved.open("rb") as stream:
            file = Blob(hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell())
        self.add_incoming(moved, file)
        return file

    def add_incoming(self, incoming: Path, file: Blob) -> None:
        """Give a file in `incoming` its name. A sound copy that is there stays, since it may be synced already."""
        self.holds.add(file)
        if self.job:
            self.hold_for_job(self.job, file)
        path = self.path(file.sha256)
        with suppress(FileNotFoundError):
            os.utime(path)
            if filecmp.cmp(incoming, path, shallow=False):
                incoming.unlink()
                return
        path.parent.mkdir(exist_ok=True)
        os.utime(incoming)
        incoming.replace(path)

    def sync(self, files: Iterable[Blob]) -> None:
        """Make files survive a loss of power."""
        paths = [self.path(file.sha256) for file in files]
        folders = {path.parent for path in paths}
        sync_paths([*paths, *folders])
        # A folder is never removed, so its own name needs syncing only once.
        if new := {folder for folder in folders - self._synced_folders if folder.exists()}:
            sync_path(self.root)
            self._synced_folders |= new

    def hold(self) -> AbstractContextManager[None]:
        """Spare the files that this task puts or renews from collection, until the block ends."""
        return self.holds.for_current_task()

    def hold_for_job(self, job: int, file: Blob) -> None:
        """Spare a file that is about to be put for a job, for as long as the collecting process holds that job."""
        note = self.root / NOTES / new_note(job, file)
        try:
            note.touch(exist_ok=False)
        except FileNotFoundError:
            note.parent.mkdir(exist_ok=True)
            note.touch()

    def collect(
        self, before: float, in_use: InUse, only: Collection[str] | None = None, held: Hold | None = None
    ) -> None:
        """Remove the files, of all or of `only`, that are not in use, were not `held` at `before`, and are older."""
        self._collect_here(before, in_use, only, held or self.holds.snapshot())

    def evict_copies(self, now: float, held: Hold | None = None) -> None:
        """Remove old files from a folder that is only a cache. One that a controller has marked as its store is not."""
        if not (self.root / PAIRING_FILE).exists():
            self._collect_here(now - CACHE_SECONDS, lambda _: set(), None, held or self.holds.snapshot())

    def _collect_here(self, before: float, in_use: InUse, only: Collection[str] | None, held: Hold) -> None:
        before -= 1  # File times come from a coarser clock.
        spared = held.files | self._noted_here(held, before)
        for batch in self._listing() if only is None else [only]:
            old = [sha256 for sha256 in batch if sha256 not in spared and _put_before(self.path(sha256), before)]
            for sha256 in set(old) - in_use(old) if old else ():
                try:
                    self._remove(self.path(sha256), before)
                except Exception as error:
                    self.on_error(error, sha256)

    def _noted_here(self, held: Hold, before: float) -> set[str]:
        """The hashes of the files whose notes still count. The other notes are removed."""
        times: dict[str, float] = {}
        for note in (self.root / NOTES).glob("*.*.*"):
            with suppress(FileNotFoundError):  # Another collection has removed it.
                times[note.name] = note.stat().st_mtime
        spared, outdated = read_notes(times, held, before)
        for name in outdated:
            (self.root / NOTES / name).unlink(missing_ok=True)
        return spared

    def _listing(self) -> Iterator[list[str]]:
        """Folder by folder. Whatever else somebody keeps here is not the store's to remove."""
        for folder in self.root.glob("[0-9a-f][0-9a-f]/"):
            yield [path.name for path in folder.iterdir() if SHA256.fullmatch(path.name)]

    def _remove(self, path: Path, before: float) -> None:
        # Moved aside before the last look at its time: a put then either renewed it already, or writes it anew.
        if _put_before(path, before):
            aside = path.rename(self.incoming / uuid.uuid4().hex)
            if _put_before(aside, before):
                aside.unlink()
            else:
                aside.replace(path)


class StoreWriter:
    """A file on its way into the store, hashed as it comes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = store.incoming / uuid.uuid4().hex
        self._stream = self._path.open("wb")
        self._hash = hashlib.sha256()
        self.size = 0

    def write(self, chunk: "Buffer") -> None:
        self.size += self._stream.write(chunk)
        self._hash.update(chunk)

    def finish(self) -> Blob:
        self._stream.close()
        file = Blob(self._hash.hexdigest(), self.size)
        self._store.add_incoming(self._path, file)
        return file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._path.unlink(missing_ok=True)
        self._stream.close()


@lru_cache(maxsize=256)
def _digest(path: Path, version: tuple[int, int]) -> str:
    """Remembered for each version, so that the many page tasks of one large file read it once."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sync_path(path: Path) -> None:
    """Make a file, or the names in a folder, survive a loss of power."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_paths(paths: Collection[Path]) -> None:
    """Many wait for the disk side by side, which lets the file system serve them with one commit."""
    remaining = iter(paths)  # The threads share it, since a future for each of many paths would take much memory.

    def sync_remaining() -> None:
        for path in remaining:
            _sync_if_there(path)

    if len(paths) <= _FEW_SYNCS:
        sync_remaining()
    else:
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
            for thread in [threads.submit(sync_remaining) for _ in range(_SYNCS_AT_ONCE)]:
                thread.result()


def _sync_if_there(path: Path) -> None:
    with suppress(FileNotFoundError):  # Removed, perhaps as damaged. Whoever reads it is told so.
        sync_path(path)


def _raise(error: Exception, _sha256: str) -> None:
    raise error


def _put_before(path: Path, moment: float) -> bool:
    try:
        return path.stat().st_mtime < moment
    except FileNotFoundError:
        return False
