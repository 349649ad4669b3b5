"""Protects a file from garbage collection between being stored and being recorded in the task database.

Within a process, a `Hold` lists such files. Other processes, such as engines, write a note for each file that they
store for a job. A note protects its file for as long as a `Hold` lists that job.
"""

import uuid
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ..model.document import Blob

NOTES = "held"
"""The folder of the notes. A note is an empty file whose name has the job's number and the file's hash."""


@dataclass(eq=False)
class Hold:
    files: set[str] = field(default_factory=set[str])
    """The files' hashes."""
    jobs: set[int] = field(default_factory=set[int])


_current = ContextVar[Hold | None]("hold", default=None)


class Holds:
    """The holds that one process has on one store."""

    def __init__(self) -> None:
        self._open: set[Hold] = set()

    @contextmanager
    def holding(self, hold: Hold) -> Generator[None]:
        self._open.add(hold)
        try:
            yield
        finally:
            self._open.remove(hold)

    @contextmanager
    def for_current_task(self) -> Generator[None]:
        """Opens a hold that `add` fills when it is called from this asyncio task, or its threads and subtasks."""
        token = _current.set(hold := Hold())
        try:
            with self.holding(hold):
                yield
        finally:
            _current.reset(token)

    def add(self, file: Blob) -> None:
        if (hold := _current.get()) and hold in self._open:
            hold.files.add(file.sha256)

    def snapshot(self) -> Hold:
        """Returns a copy of everything that is held now."""
        everything = Hold()
        for hold in list(self._open):
            everything.files |= hold.files
            everything.jobs |= hold.jobs
        return everything


def new_note(job: int, file: Blob) -> str:
    """Returns a name that is never used twice, so that removing an old note cannot remove a new one."""
    return f"{job}.{file.sha256}.{uuid.uuid4().hex[:12]}"


def read_notes(times: Mapping[str, float], held: Hold, before: float) -> tuple[set[str], list[str]]:
    """Given the time of each note, returns the hashes of the files to keep and the notes that have expired."""
    jobs, kept, expired = set(map(str, held.jobs)), set[str](), list[str]()
    for note, made in times.items():
        job, _, rest = note.partition(".")
        if job in jobs or made >= before:
            kept.add(rest[:64])
        elif job.lstrip("-").isdigit():
            expired.append(note)
    return kept, expired
