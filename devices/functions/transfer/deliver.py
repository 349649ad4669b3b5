"""Puts a job's results in a target. Doing it twice leaves the same files as doing it once."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from ....model.document import Blob, Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.naming import result_names
from ....model.sources import IfExists
from . import DeliverParams, declared
from .places import Down, Refused, Writer, fault_of


def deliver(documents: Sequence[Document], params: DeliverParams, work: Work) -> Iterator[Document]:
    names = result_names((each.name for each in documents), params.filename, params.job_id, params.cmd_id)
    try:
        writer, if_exists = declared.target(params.deliver, work)
        for document, name in zip(documents, names, strict=True):
            if not document.file.sha256:
                yield document
            elif given := place(writer, name, document.file, work.path(document.file), if_exists):
                renamed = Finding("renamed", f"'{params.deliver}' has another '{name}', so this one is '{given}'.")
                yield document.with_facts(delivered=given).with_findings(*[renamed] * (given != name))
            else:
                message = f"The target '{params.deliver}' already has another '{name}'."
                raise Fault("name-taken", message, "Remove it and retry, or put {id} in 'filename'.")
    except (Down, Refused) as error:
        raise fault_of(error, "target", params.deliver) from None


def place(writer: Writer, name: str, file: Blob, path: Path, if_exists: IfExists) -> str | None:
    """The name under which the target has the file now. The second choice needs no search, and no memory."""
    wanted = PurePosixPath(name)
    choices = [name, str(wanted.with_stem(f"{wanted.stem}-{file.sha256[:12]}"))] if if_exists == "keep-both" else [name]
    for choice in choices:
        if writer.put(choice, path, if_exists == "replace") or writer.holds(choice, file):
            return choice
    return None
