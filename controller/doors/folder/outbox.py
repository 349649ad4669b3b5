"""Writes the answer to a ticket into the folders for results, errors and originals.

The files of an answer are named after its label: the arrival's name, with a suffix if that name is already in use. The
label is saved in the ticket before any file is written. So an answer that is repeated after a crash writes the same
files again, and replaces no others.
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

_MAX_LABEL_BYTES = 180
_MAX_EXTENSION = 16


class Outbox:
    """Several threads may call `answer` at the same time."""

    def __init__(self, section: FolderSection, store: Store) -> None:
        self._results = section.results or section.path.with_name(f"{section.path.name}-results")
        self._errors = section.errors or section.path.with_name(f"{section.path.name}-errors")
        self._originals = section.originals
        self._store = store
        self._reserved: set[str] = set()
        """The case-folded labels of the tickets whose answers are not complete."""
        self._lock = threading.Lock()

    def reserve_labels(self, left_over: Iterable[Ticket]) -> None:
        self._reserved = {_saved_label(ticket).casefold() for ticket in left_over}

    def answer(self, ticket: Ticket) -> None:
        label = _saved_label(ticket) or self._choose_label(ticket)
        if refusal := ticket.refusal:
            self._return_input(ticket, label, [f"{refusal.code}: {refusal.message} {refusal.remedy}"])
        else:
            self._answer_jobs(ticket, label)
        with self._lock:
            self._reserved.discard(label.casefold())

    def _answer_jobs(self, ticket: Ticket, label: str) -> None:
        """Writes the report last, so that whoever sees it can find every file that it names."""
        subfolder = "" if ticket.is_single_document else f"{label}/"
        jobs = [self._write_results(job, subfolder) for job in ticket.jobs.values()]
        if problems := [_describe_failure(job) for job in jobs if job.state != "succeeded"]:
            self._return_input(ticket, label, problems)
        elif self._originals:
            _copy_input(ticket, self._originals, label)
        report = result_xml(jobs[0]) if len(jobs) == 1 else results_xml(jobs)
        _write(report, self._errors if problems else self._results, f"{label}.result.xml")

    def _return_input(self, ticket: Ticket, label: str, problems: list[str]) -> None:
        _copy_input(ticket, self._errors, label)
        _write("\n".join(problems).encode(errors="replace"), self._errors, f"{label}.error.txt")

    def _write_results(self, record: JobRecord, subfolder: str) -> Job:
        """Writes a job's results. Returns the job for the report, with links that are paths in the results folder."""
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
        [label] = result_names([stem.encode()[:_MAX_LABEL_BYTES].decode(errors="ignore")])
        folders = [folder for folder in (self._results, self._errors, self._originals) if folder]
        suffixes = ("", _extension(ticket), ".result.xml", ".error.txt")
        paths = [f"{folder}/{label}{suffix}" for folder in folders for suffix in suffixes]
        with self._lock:
            if label.casefold() in self._reserved or any(map(os.path.lexists, paths)):
                label = f"{label}-{ticket.id[:8]}"
            self._reserved.add(label.casefold())
        ticket.save_label(label)
        return label


def _saved_label(ticket: Ticket) -> str:
    """Returns the saved label as a safe file name, because anyone who can write to the jobs folder could change it."""
    label = ticket.saved_label()
    return label and result_names([label])[0]


def _describe_failure(job: Job) -> str:
    if not job.error:
        return f"{job.state}: The job {job.id} was {job.state}."
    others = [f"  {document.name}: {document.message}" for document in job.error.documents[1:]]
    return "\n".join([f"{job.error.code}: {job.error.message} {job.error.remedy}", *others])


def _extension(ticket: Ticket) -> str:
    return "" if ticket.is_batch else Path(ticket.name).suffix[:_MAX_EXTENSION]


def _copy_input(ticket: Ticket, folder: Path, label: str) -> None:
    """Copies rather than moves, because the ticket must stay complete, and `folder` may be on another disk."""
    for file in ticket.files:
        _, *within_batch = file.name.split("/")
        with ticket.open(file) as content:
            write_file(content, folder, label + _extension(ticket), *within_batch)


def _write(content: bytes, folder: Path, name: str) -> None:
    write_file(io.BytesIO(content + b"\n"), folder, name)
