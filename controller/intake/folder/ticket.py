"""An arrival that has been taken: moved to `.taken/ID/` in its jobs folder, where it stays until it is answered.

The move is the only record. After a crash the same ticket gives the same CmdIds, and so joins its own jobs.
"""

import os
import shutil
import time
import uuid
from itertools import filterfalse
from pathlib import Path
from typing import Self

from ....model.failure import Failure, Fault
from ....topology.intake import FolderSection
from ...database.records import JobRecord
from .arrivals import Snapshot, Unusable, snapshot

_TAKEN = ".taken"
_DISCARDED = ".done"


class Ticket:
    def __init__(self, section: FolderSection, arrival: Path) -> None:
        self.section = section
        self.arrival = arrival
        self.folder = arrival.parent
        self.id = self.folder.name
        self.name = readable(arrival.name)
        self.is_batch = arrival.is_dir()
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
        folder = section.path / _TAKEN / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            return cls(section, path.rename(folder / path.name))
        except OSError:
            folder.rmdir()
            raise

    @classmethod
    def left_over(cls, section: FolderSection) -> list[Self]:
        """Those that another controller took: one that crashed, or that had not yet noticed it was replaced."""
        tickets: list[Self] = []
        taken = section.path / _TAKEN
        if taken.is_symlink():  # What a link leads to would be read and removed for whoever can write here.
            raise Fault("bad-command", f"{taken} is a link.", "Remove it.")
        for folder in filterfalse(Path.is_symlink, taken.glob("*")):
            arrival = next(folder.glob("[!.]*"), None)
            if arrival and folder.suffix != _DISCARDED:
                tickets.append(cls(section, arrival))
            else:
                shutil.rmtree(folder, ignore_errors=True)
        return tickets

    def has_changed(self) -> bool:
        """Since it was read: its sender was not done with it after all."""
        try:
            return snapshot(self.arrival, self.section.marker) != self.files
        except Unusable:
            return True

    def has_expired(self) -> bool:
        return any(job.expires and job.expires <= time.time() for job in self.jobs.values())

    def put_back(self) -> None:
        """Have it arrive anew."""
        path = self.section.path / self.arrival.name
        self.arrival.rename(path.with_stem(f"{path.stem}-{self.id[:8]}") if os.path.lexists(path) else path)
        self.discard()

    def discard(self) -> None:
        """Renamed first, since half a batch must never be found and run."""
        shutil.rmtree(self.folder.rename(self.folder.with_suffix(_DISCARDED)), ignore_errors=True)


def readable(name: str) -> str:
    """A file's name, which may be in any encoding, as text."""
    return os.fsencode(name).decode(errors="replace")
