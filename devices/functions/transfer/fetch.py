"""The operations on an object in a source, which a document identifies by its facts `source` and `key`."""

import hashlib
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import PureWindowsPath

from msgspec.structs import replace

from ....model.document import NO_FILE, Blob, Document
from ....model.failure import Fault
from ....model.function import Params, Work
from ....storage.connectors.connector import (
    CONTROL_CHARACTERS,
    Lookup,
    ObjectMissing,
    Refused,
    SourceConnector,
    SourceObject,
    check_key,
    errors_as_faults,
)
from . import FetchParams, FindTextParams
from .connections import source_connector


def identify(document: Document, params: Params, work: Work) -> Document:
    """Reports the object's version without storing its file. If the source has no versions, the file's hash is used."""
    with _object_source(document, work) as (source, lookup):
        found = source.describe(lookup)
        if found and (found.version or not found.has_file):
            return _with_source_facts(document, found, "")
        digest = hashlib.sha256()
        with source.open(lookup) as found:
            if not found.version:
                for chunk in _chunks(found, document, work):
                    digest.update(chunk)
        return _with_source_facts(document, found, digest.hexdigest())


def fetch(document: Document, params: FetchParams, work: Work) -> Document:
    with _object_source(document, work) as (source, lookup), source.open(lookup) as found:
        if not found.has_file and params.no_file == "fail":
            message = f"'{lookup['key']}' has no file in the source '{document.facts['source']}'."
            raise Fault("no-file", message, "Name a document, not a folder or an empty record.")
        file = _download(found, document, work) if found.has_file else NO_FILE
    return replace(_with_source_facts(document, found, file.sha256), file=file)


def find_text(document: Document, params: FindTextParams, work: Work) -> Document:
    """Annexes the object's text from the first source that has it. A source that is down fails the operation."""
    facts = {"sha256": document.file.sha256, **document.facts}
    lookup = {name: str(facts.get(name, "")) for name in ("key", "version", "sha256")}
    for name in _split_list(params.sources or str(facts.get("text_sources", ""))):
        with (
            errors_as_faults("source", name),
            suppress(ObjectMissing),
            source_connector(name, work).open(lookup) as found,
        ):
            content = b"".join(_chunks(found, document, work))
            try:
                text = content.decode("utf-8-sig")
            except UnicodeDecodeError:
                raise Refused("its text is not UTF-8") from None
            if text.strip():
                return document.with_annexes({"text": work.keep(text.encode())}).with_facts(text_source=name)
    return document.with_facts(text_source="")


@contextmanager
def _object_source(document: Document, work: Work) -> Generator[tuple[SourceConnector, Lookup]]:
    name, key = str(document.facts.get("source", "")), str(document.facts.get("key", ""))
    check_key(key)
    try:
        with errors_as_faults("source", name):
            yield source_connector(name, work), {"key": key, "version": "", "sha256": ""}
    except ObjectMissing as detail:
        message = f"The source '{name}' has no '{key}'. {detail}".rstrip()
        raise Fault("missing-key", message, "Check the key.") from None


def _chunks(found: SourceObject, document: Document, work: Work) -> Iterator[bytes]:
    """Yields the object's content, and fails as soon as it exceeds the limit on a file's size."""
    what, size = f"'{document.name}'", 0
    work.limits.enforce("file_bytes", found.size, what)
    for chunk in found.content:
        size += len(chunk)
        work.limits.enforce("file_bytes", size, what)
        yield chunk


def _download(found: SourceObject, document: Document, work: Work) -> Blob:
    path = work.scratch / "content"
    with path.open("wb") as stream:
        stream.writelines(_chunks(found, document, work))
    return work.keep(path)


def _with_source_facts(document: Document, found: SourceObject, sha256: str) -> Document:
    """Adds the facts that the source reports. The source's file name replaces a name that was made from the key."""
    unnamed = document.name in ("", PureWindowsPath(str(document.facts["key"])).name)
    if unnamed and (name := PureWindowsPath(found.name).name):
        document = replace(document, name=CONTROL_CHARACTERS.sub("_", name))
    return document.with_facts(
        version=(found.version or sha256) if found.has_file else "",
        has_file=found.has_file,
        wanted=",".join(_split_list(found.wanted.lower())),
    )


def _split_list(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)
