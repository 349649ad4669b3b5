"""Puts a job's results in a target. Doing it twice leaves the same files as doing it once."""

from collections.abc import Sequence

from ....model.document import Document, Finding
from ....model.failure import Failure
from ....model.function import Work
from ....model.naming import name_results
from ....storage.connectors.connector import errors_as_faults
from ....storage.connectors.writing import write_files
from . import DeliverParams, declared


def deliver(documents: Sequence[Document], params: DeliverParams, work: Work) -> list[Document]:
    named = name_results(documents, params.filename, params.job_id, params.cmd_id)
    files = {name: document.file for name, document in named.items() if document.file.sha256}
    with errors_as_faults("target", params.deliver):
        writer, if_exists = declared.target(params.deliver, work)
        placed = write_files(writer, files, work.path, if_exists)
    return [
        _delivered(document, params.deliver, name, placed[name]) if name in files else document
        for name, document in named.items()
    ]


def _delivered(document: Document, target: str, wanted: str, given: str | None) -> Document:
    if given is None:
        message = f"The target '{target}' already has another '{wanted}'."
        return document.failed(Failure("name-taken", message, "Remove it and retry, or put {id} in 'filename'."))
    if given != wanted:
        message = f"'{target}' has another '{wanted}', so this one is '{given}'."
        document = document.with_findings(Finding("renamed", message))
    return document.with_facts(delivered=given)
