"""Puts a job's results in a target. Doing it twice leaves the same files as doing it once."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from ....model.document import Blob, Document, Finding
from ....model.failure import Failure
from ....model.function import Work
from ....model.naming import name_results
from ....model.sources import IfExists
from . import DeliverParams, declared
from .places import Writer, blaming

_MOST_THREADS = 16
"""A file mostly waits for a disk or a server, and these answer many as quickly as one."""
_MOST_BYTES_AT_ONCE = 256 << 20
"""An upload that must not overwrite is held in memory whole."""


def deliver(documents: Sequence[Document], params: DeliverParams, work: Work) -> list[Document]:
    named = name_results(documents, params.filename, params.job_id, params.cmd_id)
    files = {name: document.file for name, document in named.items() if document.file.sha256}
    with blaming("target", params.deliver):
        writer, if_exists = declared.target(params.deliver, work)
        placed = place(writer, files, work.path, if_exists)
    return [
        _delivered(document, params.deliver, name, placed[name]) if name in files else document
        for name, document in named.items()
    ]


def place(
    writer: Writer, files: Mapping[str, Blob], path_of: Callable[[Blob], Path], if_exists: IfExists
) -> dict[str, str | None]:
    """Put files in a target, durably. Gives for each name the one that its file has there, or None if it has none."""

    def place_one(name: str) -> str | None:
        file = files[name]
        for choice in (name, _with_hash(name, file)) if if_exists == "keep-both" else (name,):
            if writer.put(choice, path_of(file), replace=if_exists == "replace") or writer.holds(choice, file):
                return choice
        return None

    largest = max((file.size for file in files.values()), default=0)
    with ThreadPoolExecutor(min(_MOST_THREADS, 1 + _MOST_BYTES_AT_ONCE // (largest + 1))) as threads:
        placed = dict(zip(files, threads.map(place_one, files), strict=True))
    writer.sync(filter(None, placed.values()))
    return placed


def _with_hash(name: str, file: Blob) -> str:
    """Unlike a counter, this needs no search, and is the same on a second attempt."""
    path = PurePosixPath(name)
    return str(path.with_stem(f"{path.stem}-{file.sha256[:12]}"))


def _delivered(document: Document, target: str, wanted: str, given: str | None) -> Document:
    if given is None:
        message = f"The target '{target}' already has another '{wanted}'."
        return document.failed(Failure("name-taken", message, "Remove it and retry, or put {id} in 'filename'."))
    if given != wanted:
        message = f"'{target}' has another '{wanted}', so this one is '{given}'."
        document = document.with_findings(Finding("renamed", message))
    return document.with_facts(delivered=given)
