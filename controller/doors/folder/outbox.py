"""The folders beside a jobs folder, in which each ticket is answered. Answering twice leaves the same files.

A ticket's files there are named by its label: the arrival's name, with a suffix if that has been used before. The label
is noted in the ticket before any of them is written, so that a second answer replaces only the first.
"""

import io
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from ....model.document import Blob
from ....model.job import Job
from ....model.naming import result_names
from ....model.sources import FolderSettings
from ....storage.atomic_write import write_file
from ....storage.connectors.connector import Refused
from ....storage.connectors.folder import FolderWriter
from ....storage.connectors.writing import write_files
from ....storage.store import Store
from ....topology.intake import FolderSection
from ...database.records import JobRecord
from ...jobs.result_xml import result_xml, results_xml
from ...jobs.views import job_view
from .ticket import Ticket

_LONGEST_LABEL = 180
_LONGEST_EXTENSION = 16


class Outbox:
    """Several threads may answer at once."""

    def __init__(self, section: FolderSection, store: Store) -> None:
        self._results = section.results or section.path.with_name(f"{section.path.name}-results")
        self._errors = section.errors or section.path.with_name(f"{section.path.name}-errors")
        self._originals = section.originals
        self._store = store
        self._reserved: set[str] = set()
        """The labels, in small letters, of tickets whose answers are not complete."""
        self._choosing = threading.Lock()

    def reserve_labels(self, left_over: Iterable[Ticket]) -> None:
        self._reserved = {_noted_label(ticket).casefold() for ticket in left_over}

    def answer(self, ticket: Ticket) -> None:
        label = _noted_label(ticket) or self._choose_label(ticket)
        if refusal := ticket.refusal:
            self._return_input(ticket, label, [f"{refusal.code}: {refusal.message} {refusal.remedy}"])
        else:
            self._answer_jobs(ticket, label)
        with self._choosing:
            self._reserved.discard(label.casefold())

    def _answer_jobs(self, ticket: Ticket, label: str) -> None:
        """The report comes last, so whoever sees it finds all that it names."""
        subfolder = "" if ticket.is_single_document else f"{label}/"
        jobs = [self._write_results(job, subfolder) for job in ticket.jobs.values()]
        if problems := [_problem(job) for job in jobs if job.state != "succeeded"]:
            self._return_input(ticket, label, problems)
        elif self._originals:
            _copy_input(ticket, self._originals, label)
        report = result_xml(jobs[0]) if len(jobs) == 1 else results_xml(jobs)
        _write(report, self._errors if problems else self._results, f"{label}.result.xml")

    def _return_input(self, ticket: Ticket, label: str, problems: list[str]) -> None:
        _copy_input(ticket, self._errors, label)
        _write("\n".join(problems).encode(errors="replace"), self._errors, f"{label}.error.txt")

    def _write_results(self, record: JobRecord, subfolder: str) -> Job:
        """Returns the job as its report shows it, with links that are paths in the results folder."""
        job, writer = job_view(record), FolderWriter(FolderSettings(path=self._results))
        files = {subfolder + file.name: Blob(file.sha256, file.size) for file in job.files}
        paths = write_files(writer, files, self._store.verified_path, "keep-both")
        for file, (name, path) in zip(job.files, paths.items(), strict=True):
            if not path:
                raise Refused(f"the name '{name}' is taken")
            file.href = quote(path)
        return job

    def _choose_label(self, ticket: Ticket) -> str:
        stem = ticket.name if ticket.is_batch else Path(ticket.name).stem
        [label] = result_names([stem.encode()[:_LONGEST_LABEL].decode(errors="ignore")])
        folders = [folder for folder in (self._results, self._errors, self._originals) if folder]
        endings = ("", _extension(ticket), ".result.xml", ".error.txt")
        paths = [f"{folder}/{label}{ending}" for folder in folders for ending in endings]
        with self._choosing:
            if label.casefold() in self._reserved or any(map(os.path.lexists, paths)):
                label = f"{label}-{ticket.id[:8]}"
            self._reserved.add(label.casefold())
        ticket.note_label(label)
        return label


def _noted_label(ticket: Ticket) -> str:
    """Trusted no more than a name, since whoever can write in the jobs folder could have written it."""
    label = ticket.noted_label()
    return label and result_names([label])[0]


def _problem(job: Job) -> str:
    if not job.error:
        return f"{job.state}: The job {job.id} was {job.state}."
    others = [f"  {document.name}: {document.message}" for document in job.error.documents[1:]]
    return "\n".join([f"{job.error.code}: {job.error.message} {job.error.remedy}", *others])


def _extension(ticket: Ticket) -> str:
    return "" if ticket.is_batch else Path(ticket.name).suffix[:_LONGEST_EXTENSION]


def _copy_input(ticket: Ticket, folder: Path, label: str) -> None:
    """Copied, not moved: the ticket stays whole until it is answered, and the folder may be on another disk."""
    for file in ticket.files:
        _, *within_batch = file.name.split("/")
        with ticket.open(file) as content:
            write_file(content, folder, label + _extension(ticket), *within_batch)


def _write(content: bytes, folder: Path, name: str) -> None:
    write_file(io.BytesIO(content + b"\n"), folder, name)
