"""The operation `deliver`, which writes a job's results to a target. Repeating it leaves the same files."""

from collections.abc import Sequence

from ....model.document import Document, Finding
from ....model.failure import Failure
from ....model.function import Work
from ....model.naming import name_results
from ....storage.connectors.connector import errors_as_faults
from ....storage.connectors.writing import write_files
from . import DeliverParams
from .connections import target_connector


def deliver(documents: Sequence[Document], params: DeliverParams, work: Work) -> list[Document]:
    named = name_results(documents, params.filename, params.job_id, params.cmd_id)
    files = {name: document.file for name, document in named.items() if document.file.sha256}
    with errors_as_faults("target", params.deliver):
        connector, if_exists = target_connector(params.deliver, work)
        written = write_files(connector, files, work.path, if_exists)
    return [
        _with_outcome(document, params.deliver, name, written[name]) if name in files else document
        for name, document in named.items()
    ]


def _with_outcome(document: Document, target: str, wanted: str, actual: str | None) -> Document:
    """Records the name under which the document was written. None means that the wanted name was taken."""
    if actual is None:
        message = f"The target '{target}' already has another '{wanted}'."
        return document.failed(Failure("name-taken", message, "Remove it and retry, or put {id} in 'filename'."))
    if actual != wanted:
        message = f"'{target}' has another '{wanted}', so this one is '{actual}'."
        document = document.with_findings(Finding("renamed", message))
    return document.with_facts(delivered=actual)
