"""The operations on an object in a source, which a document names with its facts `source` and `key`."""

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
from . import FetchParams, FindTextParams, declared


def identify(document: Document, params: Params, work: Work) -> Document:
    """Tell the object's version, and store nothing."""
    with _asking(document, work) as (source, lookup):
        entry = source.describe(lookup)
        if entry and (entry.version or not entry.has_file):
            return _described(document, entry, "")
        digest = hashlib.sha256()
        with source.open(lookup) as entry:
            if not entry.version:
                for chunk in _limited(entry, document, work):
                    digest.update(chunk)
        return _described(document, entry, digest.hexdigest())


def fetch(document: Document, params: FetchParams, work: Work) -> Document:
    with _asking(document, work) as (source, lookup), source.open(lookup) as entry:
        if not entry.has_file and params.no_file == "fail":
            message = f"'{lookup['key']}' has no file in the source '{document.facts['source']}'."
            raise Fault("no-file", message, "Name a document, not a folder or an empty record.")
        file = _store(entry, document, work) if entry.has_file else NO_FILE
    return replace(_described(document, entry, file.sha256), file=file)


def find_text(document: Document, params: FindTextParams, work: Work) -> Document:
    """Annex the text that the first of some sources has for the object. One that is down is never skipped."""
    facts = {"sha256": document.file.sha256, **document.facts}
    lookup = {name: str(facts.get(name, "")) for name in ("key", "version", "sha256")}
    for name in _listed(params.sources):
        with (
            errors_as_faults("source", name),
            suppress(ObjectMissing),
            declared.source(name, work).open(lookup) as entry,
        ):
            content = b"".join(_limited(entry, document, work))
            try:
                text = content.decode("utf-8-sig")
            except UnicodeDecodeError:
                raise Refused("its text is not UTF-8") from None
            if text.strip():
                return document.with_annexes({"text": work.keep(text.encode())}).with_facts(text_source=name)
    return document.with_facts(text_source="")


@contextmanager
def _asking(document: Document, work: Work) -> Generator[tuple[SourceConnector, Lookup]]:
    name, key = str(document.facts.get("source", "")), str(document.facts.get("key", ""))
    check_key(key)
    try:
        with errors_as_faults("source", name):
            yield declared.source(name, work), {"key": key, "version": "", "sha256": ""}
    except ObjectMissing as detail:
        message = f"The source '{name}' has no '{key}'. {detail}".rstrip()
        raise Fault("missing-key", message, "Check the key.") from None


def _limited(entry: SourceObject, document: Document, work: Work) -> Iterator[bytes]:
    what, size = f"'{document.name}'", 0
    work.limits.enforce("file_bytes", entry.size, what)
    for chunk in entry.content:
        size += len(chunk)
        work.limits.enforce("file_bytes", size, what)
        yield chunk


def _store(entry: SourceObject, document: Document, work: Work) -> Blob:
    path = work.scratch / "content"
    with path.open("wb") as stream:
        stream.writelines(_limited(entry, document, work))
    return work.keep(path)


def _described(document: Document, entry: SourceObject, sha256: str) -> Document:
    """The source's name for the object takes the place of one that was only made from the key."""
    unnamed = document.name in ("", PureWindowsPath(str(document.facts["key"])).name)
    if unnamed and (name := PureWindowsPath(entry.name).name):
        document = replace(document, name=CONTROL_CHARACTERS.sub("_", name))
    return document.with_facts(
        version=(entry.version or sha256) if entry.has_file else "",
        has_file=entry.has_file,
        wanted=",".join(_listed(entry.wanted.lower())),
    )


def _listed(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)
