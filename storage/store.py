"""A folder of files that are named by their SHA-256.

A file appears under its name atomically. Storing it does not wait for the disk, so call `sync` before recording a
reference to it.

Garbage collection (`collect`) keeps the files that are in use, and those that were held when it began (see holds.py).
Storing a file, even one that is there already, updates its modification time. So a collection also keeps every file
that is stored while it runs.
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
"""How long a cached copy of a file is kept after a task has last needed it."""
_FEW_SYNCS, _SYNCS_AT_ONCE = 4, 16


def relative_path(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


class Store:
    bucket = ""
    """The address of the bucket through which the hosts share files, if there is one."""

    def __init__(self, root: Path, incoming: Path | None = None) -> None:
        """`incoming` is the folder for unfinished files. It must be on the same file system as `root`."""
        self.root = root
        self.incoming = incoming or root / "incoming"
        self.incoming.mkdir(parents=True, exist_ok=True)
        self.job = 0
        """In an engine, this is the job whose files are being stored."""
        self.holds = Holds()
        self.on_error: Callable[[Exception, str], None] = _raise
        """Is called with the error and the hash when a file cannot be removed."""
        self._synced_folders: set[Path] = set()

    def __str__(self) -> str:
        return str(self.root)

    def pairing_id(self) -> str:
        return (self.root / PAIRING_FILE).read_text().strip() if (self.root / PAIRING_FILE).exists() else ""

    def set_pairing_id(self, pairing_id: str) -> None:
        (partial := self.incoming / PAIRING_FILE).write_text(pairing_id)
        sync_path(partial)
        partial.replace(self.root / PAIRING_FILE)
        sync_path(self.root)

    def path(self, sha256: str) -> Path:
        return self.root / relative_path(sha256)

    def has_locally(self, file: Blob) -> bool:
        return self.path(file.sha256).exists()

    def renew(self, file: Blob) -> bool:
        """Marks a file as just stored. Returns False if the store does not have it."""
        return self.renew_locally(file)

    def renew_locally(self, file: Blob) -> bool:
        self.holds.add(file)
        try:
            os.utime(self.path(file.sha256))
        except FileNotFoundError:
            return False
        return True

    def verified_path(self, file: Blob) -> Path:
        """Checks a file's hash and returns its path. A damaged file is removed, so that it can be stored again."""
        path = self.path(file.sha256)
        with suppress(FileNotFoundError):
            status = path.stat()
            if _digest(path, version=(status.st_ino, status.st_ctime_ns)) == file.sha256:
                return path
            path.unlink()
        raise Fault(
            "corrupt-file",
            f"The stored file {file.sha256[:12]} is damaged or missing.",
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
        """Moves a file into the store."""
        if path == self.path(path.name):  # Others may be reading it, and a kill in mid-move would lose it.
            return Blob(path.name, path.stat().st_size)
        moved = Path(shutil.move(path, self.incoming / uuid.uuid4().hex))
        with moved.open("rb") as stream:
            file = Blob(hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell())
        self.add_incoming(moved, file)
        return file

    def add_incoming(self, incoming: Path, file: Blob) -> None:
        """Moves a file from `incoming` to its name. An identical file there stays, because it may be synced."""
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
        """Flushes files and their names to the disk."""
        paths = [self.path(file.sha256) for file in files]
        folders = {path.parent for path in paths}
        sync_paths([*paths, *folders])
        # A folder is never removed, so its own name needs syncing only once.
        if new := {folder for folder in folders - self._synced_folders if folder.exists()}:
            sync_path(self.root)
            self._synced_folders |= new

    def hold(self) -> AbstractContextManager[None]:
        """Protects the files that this task stores or renews from garbage collection until the block ends."""
        return self.holds.for_current_task()

    def hold_for_job(self, job: int, file: Blob) -> None:
        """Protects a file that is about to be stored, for as long as the collecting process holds its job."""
        note = self.root / NOTES / new_note(job, file)
        try:
            note.touch(exist_ok=False)
        except FileNotFoundError:
            note.parent.mkdir(exist_ok=True)
            note.touch()

    def collect(
        self, before: float, in_use: InUse, only: Collection[str] | None = None, held: Hold | None = None
    ) -> None:
        """Removes the files that are older than `before`, not in use and not `held`. `only` names candidates."""
        self._collect_locally(before, in_use, only, held or self.holds.snapshot())

    def evict_copies(self, now: float, held: Hold | None = None) -> None:
        """Removes old files if this folder is only a cache. A folder that is paired with a database is not."""
        if not (self.root / PAIRING_FILE).exists():
            self._collect_locally(now - CACHE_SECONDS, lambda _: set(), None, held or self.holds.snapshot())

    def _collect_locally(self, before: float, in_use: InUse, only: Collection[str] | None, held: Hold) -> None:
        before -= 1  # File times come from a coarser clock.
        kept = held.files | self._held_locally(held, before)
        for batch in self._listing() if only is None else [only]:
            old = [sha256 for sha256 in batch if sha256 not in kept and _stored_before(self.path(sha256), before)]
            for sha256 in set(old) - in_use(old) if old else ():
                try:
                    self._remove(self.path(sha256), before)
                except Exception as error:
                    self.on_error(error, sha256)

    def _held_locally(self, held: Hold, before: float) -> set[str]:
        """Returns the hashes of the files that notes protect, and removes the expired notes."""
        times: dict[str, float] = {}
        for note in (self.root / NOTES).glob("*.*.*"):
            with suppress(FileNotFoundError):  # Another collection has removed it.
                times[note.name] = note.stat().st_mtime
        kept, expired = read_notes(times, held, before)
        for name in expired:
            (self.root / NOTES / name).unlink(missing_ok=True)
        return kept

    def _listing(self) -> Iterator[list[str]]:
        """Yields the hashes in each subfolder. Files with other names are not ours, and are left alone."""
        for folder in self.root.glob("[0-9a-f][0-9a-f]/"):
            yield [path.name for path in folder.iterdir() if SHA256.fullmatch(path.name)]

    def _remove(self, path: Path, before: float) -> None:
        # Check the time again after the move. By then a concurrent writer has renewed the file, or rewrites it.
        if _stored_before(path, before):
            aside = path.rename(self.incoming / uuid.uuid4().hex)
            if _stored_before(aside, before):
                aside.unlink()
            else:
                aside.replace(path)


class StoreWriter:
    """Writes a file into the store in chunks, and computes its hash on the way."""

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
    """Returns a file's hash. It is cached by version, so that the many page tasks of a large file read it only once."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sync_path(path: Path) -> None:
    """Flushes a file, or the names in a folder, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_paths(paths: Collection[Path]) -> None:
    """Flushes many paths in parallel, which lets the file system handle them in one journal commit."""
    remaining = iter(paths)  # The threads share it, since a future for each of many paths would take much memory.

    def sync_remaining() -> None:
        for path in remaining:
            with suppress(FileNotFoundError):  # It was removed. Reading it will report that.
                sync_path(path)

    if len(paths) <= _FEW_SYNCS:
        sync_remaining()
    else:
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
            for thread in [threads.submit(sync_remaining) for _ in range(_SYNCS_AT_ONCE)]:
                thread.result()


def _raise(error: Exception, _sha256: str) -> None:
    raise error


def _stored_before(path: Path, moment: float) -> bool:
    try:
        return path.stat().st_mtime < moment
    except FileNotFoundError:
        return False
