"""An arrival that has been taken: moved to `.taken/ID/` in its jobs folder, where it stays until it is answered.

The move is the only record. After a crash the same ticket gives the same CmdIds, and so joins its own jobs.
"""

# ruff: noqa: PTH208 - pathlib cannot list a folder by its descriptor.

import io
import os
import stat
import time
import uuid
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from ....model.failure import Failure, Fault
from ....storage.atomic_write import write_file
from ....storage.no_follow import UnusablePath, open_file, open_folder, remove_folder
from ....topology.intake import FolderSection
from ...database.records import JobRecord
from .arrivals import FileState, Snapshot, snapshot

_TAKEN = ".taken"
_DISCARDED = ".done"
_LABEL_NOTE = ".label"


class Ticket:
    def __init__(self, section: FolderSection, id: str, file_name: str, is_batch: bool) -> None:
        self.section = section
        self.id = id
        self.arrival = section.path / _TAKEN / id / file_name
        self.name = readable(file_name)
        self.is_batch = is_batch
        # Known once it is read:
        self.files: Snapshot = []
        self.is_single_document = False
        # Known once it is submitted:
        self.jobs: dict[int, JobRecord] = {}
        self.unended: set[int] = set()
        self.refusal: Failure | None = None

    def __str__(self) -> str:
        return self.name

    @classmethod
    def take(cls, section: FolderSection, path: Path) -> Self:
        """The move is not yet synced."""
        id = uuid.uuid4().hex
        with open_folder(section.path) as jobs, open_folder(jobs, _TAKEN, create=True) as taken:
            os.mkdir(id, dir_fd=taken)
            with open_folder(taken, id) as folder:
                try:
                    os.rename(path.name, path.name, src_dir_fd=jobs, dst_dir_fd=folder)
                except OSError:
                    os.rmdir(id, dir_fd=taken)
                    raise
                return cls(section, id, path.name, _is_folder(folder, path.name))

    @classmethod
    def left_over(cls, section: FolderSection) -> list[Self]:
        """Those that another controller took: one that crashed, or that had not yet noticed it was replaced."""
        tickets: list[Self] = []
        try:
            with suppress(FileNotFoundError), open_folder(section.path, _TAKEN) as taken:
                for id in os.listdir(taken):
                    with suppress(UnusablePath, FileNotFoundError, PermissionError), open_folder(taken, id) as folder:
                        name = next((name for name in os.listdir(folder) if not name.startswith(".")), None)
                        if name and not id.endswith(_DISCARDED):
                            tickets.append(cls(section, id, name, _is_folder(folder, name)))
                        else:
                            remove_folder(taken, id)
        except UnusablePath as error:
            raise Fault("bad-command", f"In {section.path}, {error}.", "Remove it.") from None
        return tickets

    def anew(self) -> Self:
        """The same ticket, before it was read."""
        return type(self)(self.section, self.id, self.arrival.name, self.is_batch)

    def sync(self) -> None:
        """Make the move survive a loss of power."""
        with open_folder(self.section.path) as jobs, open_folder(jobs, _TAKEN) as taken, self._folder() as own:
            for folder in own, taken, jobs:
                os.fsync(folder)

    def snapshot(self) -> Snapshot:
        with self._folder() as folder:
            return snapshot(folder, self.arrival.name, self.section.marker)

    def open(self, file: FileState) -> BinaryIO:
        return self._open(*file.name.split("/"))

    def noted_label(self) -> str:
        """Whoever can write in the jobs folder could have written it."""
        with suppress(UnusablePath, FileNotFoundError, PermissionError), self._open(_LABEL_NOTE) as note:
            return note.read(1024).decode(errors="replace").removesuffix("\n")
        return ""

    def note_label(self, label: str) -> None:
        write_file(io.BytesIO(f"{label}\n".encode()), self.section.path, _TAKEN, self.id, _LABEL_NOTE)

    def has_changed(self) -> bool:
        """Since it was read: its sender was not done with it after all."""
        try:
            return self.snapshot() != self.files
        except UnusablePath:
            return True

    def has_expired(self) -> bool:
        return any(job.expires and job.expires <= time.time() for job in self.jobs.values())

    def put_back(self) -> None:
        """Have it arrive anew."""
        path = self.section.path / self.arrival.name
        if os.path.lexists(path):
            path = path.with_stem(f"{path.stem}-{self.id[:8]}")
        with self._folder() as folder:
            os.rename(self.arrival.name, path, src_dir_fd=folder)
        self.discard()

    def discard(self) -> None:
        """Renamed first, since half a batch must never be found and run."""
        with open_folder(self.section.path, _TAKEN) as taken:
            os.rename(self.id, self.id + _DISCARDED, src_dir_fd=taken, dst_dir_fd=taken)
            remove_folder(taken, self.id + _DISCARDED)

    def _open(self, *steps: str) -> BinaryIO:
        return open_file(self.section.path, _TAKEN, self.id, *steps)

    def _folder(self) -> AbstractContextManager[int]:
        return open_folder(self.section.path, _TAKEN, self.id)


def _is_folder(parent: int, name: str) -> bool:
    return stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)


def readable(name: str) -> str:
    """A file's name, which may be in any encoding, as text."""
    return os.fsencode(name).decode(errors="replace")
