"""What keeps a file from collection between its put and the commit of its reference, however long that takes.

Within a process, a `Hold` lists such files. Other processes, such as engines, leave a note for each file that they put
for a job. A note counts for as long as its job is held.
"""

import uuid
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ..model.document import Blob

NOTES = "held"
"""The folder of the notes. A note is an empty file, whose name says it all."""


@dataclass(eq=False)
class Hold:
    files: set[str] = field(default_factory=set[str])
    """Their hashes."""
    jobs: set[int] = field(default_factory=set[int])


_current = ContextVar[Hold | None]("hold", default=None)


class Holds:
    """Those of one process on one store."""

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
        """A hold that `add` fills, from this asyncio task and from the threads and tasks that it starts."""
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
        """A copy of all that is held now."""
        everything = Hold()
        for hold in list(self._open):
            everything.files |= hold.files
            everything.jobs |= hold.jobs
        return everything


def new_note(job: int, file: Blob) -> str:
    """No name is used twice, so removing an old note never removes a new one."""
    return f"{job}.{file.sha256}.{uuid.uuid4().hex[:12]}"


def read_notes(times: Mapping[str, float], held: Hold, before: float) -> tuple[set[str], list[str]]:
    """From when each note was made: the hashes of the files to spare, and the notes that count no more."""
    jobs, spared, outdated = set(map(str, held.jobs)), set[str](), list[str]()
    for note, made in times.items():
        job, _, rest = note.partition(".")
        if job in jobs or made >= before:
            spared.add(rest[:64])
        elif job.lstrip("-").isdigit():
            outdated.append(note)
    return spared, outdated
