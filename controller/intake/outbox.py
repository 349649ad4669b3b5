"""The folders beside a jobs folder, in which each ticket is answered. Answering twice leaves the same files."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from ...devices.functions.transfer.deliver import place
from ...devices.functions.transfer.folder import Writer, publish
from ...devices.functions.transfer.places import Refused
from ...model.failure import Failure
from ...model.job import Job
from ...model.naming import result_names
from ...model.sources import Folder
from ...storage.store import Store
from ...topology.intake import FolderSection
from ..database.records import JobRecord
from ..result_xml import result_xml, results_xml
from ..views import results_of, view
from .ticket import Ticket

_LONGEST_LABEL = 180


class Outbox:
    def __init__(self, section: FolderSection, store: Store) -> None:
        self._results = section.results or section.path.with_name(f"{section.path.name}-results")
        self._errors = section.errors or section.path.with_name(f"{section.path.name}-errors")
        self._originals = section.originals
        self._store = store

    def answer(self, ticket: Ticket, jobs: Sequence[JobRecord]) -> None:
        """The report comes last, so whoever sees it finds all that it names."""
        label = self._label(ticket)
        views = [self._with_results(job, "" if ticket.is_plain else f"{label}/") for job in jobs]
        report = result_xml(views[0]) if len(views) == 1 else results_xml(views)
        if problems := [_problem(each) for each in views if each.state != "succeeded"]:
            self._return(ticket, label, problems)
        elif self._originals:
            _copy(ticket, self._originals, label)
        _write((self._errors if problems else self._results) / f"{label}.result.xml", report)

    def refuse(self, ticket: Ticket, failure: Failure) -> None:
        self._return(ticket, self._label(ticket), [f"{failure.code}: {failure.message} {failure.remedy}"])

    def _return(self, ticket: Ticket, label: str, problems: list[str]) -> None:
        _copy(ticket, self._errors, label)
        _write(self._errors / f"{label}.error.txt", "\n".join(problems))

    def _with_results(self, job: JobRecord, folder: str) -> Job:
        """Put a job's files among the results. Returns its view, whose links are their paths from there."""
        shown, writer = view(job), Writer(Folder(path=self._results))
        for number, (name, document) in enumerate(results_of(job).items()):
            given = place(writer, folder + name, document.file, self._store.verified(document.file), "keep-both")
            if not given:
                raise Refused(f"the name '{folder}{name}' is taken")
            shown.files[number] = replace(shown.files[number], href=quote(given))
        return shown

    def _label(self, ticket: Ticket) -> str:
        """What the ticket's answers are called: the arrival's name, unless an earlier one has used that."""
        note = ticket.folder / ".label"
        if not note.exists():
            stem = ticket.name if ticket.is_batch else Path(ticket.name).stem
            [stem] = result_names([stem.encode()[:_LONGEST_LABEL].decode(errors="ignore")])
            folders = (self._results, self._errors, self._originals or self._errors)
            endings = ("", _suffix(ticket), ".result.xml", ".error.txt")
            paths = {folder / f"{stem}{ending}" for folder in folders for ending in endings}
            _write(note, f"{stem}-{ticket.id[:8]}" if any(map(os.path.lexists, paths)) else stem)
        return note.read_text("utf-8").removesuffix("\n")


def _problem(job: Job) -> str:
    if not job.error:
        return f"{job.state}: The job {job.id} was {job.state}."
    lines = [f"{job.error.code}: {job.error.message} {job.error.remedy}"]
    return "\n".join(lines + [f"  {each.name}: {each.message}" for each in job.error.documents[1:]])


def _suffix(ticket: Ticket) -> str:
    return "" if ticket.is_batch else Path(ticket.name).suffix[:16]


def _copy(ticket: Ticket, folder: Path, label: str) -> None:
    """Copied, not moved: the ticket stays whole until it is answered, and the folder may be on another disk."""
    for name, _, _ in ticket.as_read:
        with (ticket.folder / name).open("rb") as content:
            publish(content, Path(folder, label + _suffix(ticket), *Path(name).parts[1:]), replace=True)


def _write(path: Path, text: str) -> None:
    publish(io.BytesIO(f"{text}\n".encode()), path, replace=True)
