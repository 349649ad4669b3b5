"""A ticket is an arrival that has been moved to `.taken/ID/` in its jobs folder, where it stays until it is answered.

The move is the only record of it. After a crash, the ticket gives the same CmdIds again, and so finds its own jobs.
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
_LABEL_FILE = ".label"


class Ticket:
    def __init__(self, section: FolderSection, id: str, file_name: str, is_batch: bool) -> None:
        self.section = section
        self.id = id
        self.arrival = section.path / _TAKEN / id / file_name
        self.name = name_as_text(file_name)
        self.is_batch = is_batch
        # These are set when the ticket is read.
        self.files: Snapshot = []
        self.is_single_document = False
        # These are set when it is submitted.
        self.jobs: dict[int, JobRecord] = {}
        self.unfinished: set[int] = set()
        self.refusal: Failure | None = None

    def __str__(self) -> str:
        return self.name

    @classmethod
    def take(cls, section: FolderSection, path: Path) -> Self:
        """Moves an arrival into a new ticket. The move is not durable until `sync` is called."""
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
        """Returns the tickets of another controller: one that crashed, or had not yet noticed that it was replaced."""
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

    def unread_copy(self) -> Self:
        """Returns a copy of this ticket as it was before it was read."""
        return type(self)(self.section, self.id, self.arrival.name, self.is_batch)

    def sync(self) -> None:
        """Makes the move survive a power failure."""
        with open_folder(self.section.path) as jobs, open_folder(jobs, _TAKEN) as taken, self._folder() as own:
            for folder in own, taken, jobs:
                os.fsync(folder)

    def snapshot(self) -> Snapshot:
        with self._folder() as folder:
            return snapshot(folder, self.arrival.name, self.section.marker)

    def open(self, file: FileState) -> BinaryIO:
        return self._open(*file.name.split("/"))

    def saved_label(self) -> str:
        with suppress(UnusablePath, FileNotFoundError, PermissionError), self._open(_LABEL_FILE) as file:
            return file.read(1024).decode(errors="replace").removesuffix("\n")
        return ""

    def save_label(self, label: str) -> None:
        write_file(io.BytesIO(f"{label}\n".encode()), self.section.path, _TAKEN, self.id, _LABEL_FILE)

    def has_changed(self) -> bool:
        """Whether the files have changed since they were read, which means that the sender had not finished."""
        try:
            return self.snapshot() != self.files
        except UnusablePath:
            return True

    def has_expired(self) -> bool:
        return any(job.expires and job.expires <= time.time() for job in self.jobs.values())

    def put_back(self) -> None:
        """Moves the input back into the jobs folder, where it arrives again."""
        path = self.section.path / self.arrival.name
        if os.path.lexists(path):
            path = path.with_stem(f"{path.stem}-{self.id[:8]}")
        with self._folder() as folder:
            os.rename(self.arrival.name, path, src_dir_fd=folder)
        self.discard()

    def discard(self) -> None:
        """Deletes the ticket. It is renamed first, so that a crash cannot leave half a batch to be run."""
        with open_folder(self.section.path, _TAKEN) as taken:
            os.rename(self.id, self.id + _DISCARDED, src_dir_fd=taken, dst_dir_fd=taken)
            remove_folder(taken, self.id + _DISCARDED)

    def _open(self, *steps: str) -> BinaryIO:
        return open_file(self.section.path, _TAKEN, self.id, *steps)

    def _folder(self) -> AbstractContextManager[int]:
        return open_folder(self.section.path, _TAKEN, self.id)


def _is_folder(parent: int, name: str) -> bool:
    return stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)


def name_as_text(name: str) -> str:
    """Converts a file name, which may be in any encoding, to valid text."""
    return os.fsencode(name).decode(errors="replace")
