"""The operation `unpack`: flattens a container to its leaves, in order, each of them inspected.

A leaf's origin gains one step for each container: the member's path in an archive, or the attachment's file name. A
name that its container has given already is numbered, as in `scan (2).pdf`. A container's own pages add no step.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from pkgutil import resolve_name

from msgspec.structs import replace

from ....model.document import Blob, Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.naming import shortened
from ...formats.declarations import PDF
from ...formats.media_types import (
    COMPRESSED,
    E_INVOICE,
    MAIL,
    MAILBOX,
    MAILS,
    OUTLOOK,
    RAR,
    SEVEN_ZIP,
    SIGNED,
    TAR,
    TNEF,
    ZIP,
    route_of,
)
from ...formats.office.media_types import FILTERS
from . import InspectParams
from .facts import inspect_file, inspect_pdf
from .part import ContainerPart, Reader
from .saved_pages import with_their_files

_READERS = dict.fromkeys(COMPRESSED, "archives:compressed_parts") | {
    ZIP: "archives:zip_parts",
    TAR: "archives:tar_parts",
    RAR: "rar_7z:parts",
    SEVEN_ZIP: "rar_7z:parts",
    MAIL: "mail:parts",
    OUTLOOK: "mail:parts",
    TNEF: "mail:parts",
    MAILBOX: "mailbox:parts",
    SIGNED: "signed:parts",
    PDF: "embedded:parts",
    E_INVOICE: "e_invoice:parts",
    **dict.fromkeys(FILTERS, "office_files:parts"),
}
"""By name, so that an engine loads only the libraries that it needs."""


def unpack(document: Document, params: InspectParams, work: Work) -> Iterator[Document]:
    container = {
        "container": document.name,
        "container_type": document.media_type,
        "container_depth": len(document.origin),
    }
    for leaf in _Unpacker(document, params, work).leaves(document, depth=1):
        yield leaf.with_facts(**container)


class _Unpacker:
    """The limits count over the whole input, however it is nested."""

    def __init__(self, outermost: Document, params: InspectParams, work: Work) -> None:
        self._name, self._depth = outermost.name, len(outermost.origin)
        self._params, self._work = params, work
        self._parts = self._bytes = 0

    def leaves(self, container: Document, depth: int) -> list[Document]:
        self._work.limits.enforce("archive_depth", depth, f"The nesting in '{self._name}'")
        read: Reader = resolve_name(f"{__package__}.{_READERS[container.media_type]}")
        leaves: list[Document] = []
        findings = list(container.findings)
        unreadable: list[Fault] = []
        steps = Counter[str]()
        for part in read(container, self._params, self._work):
            if isinstance(part, Finding):
                findings.append(replace(part, part="/".join(container.origin[self._depth :])))
                continue
            origin = container.origin if part.own_type else (*container.origin, _step(part.name, steps))
            try:
                file = self._store(part)
            except Fault as fault:
                _raise_if_limit(fault)
                # With no bytes of its own to attach, the first such part takes the container along.
                file = self._work.keep(b"") if unreadable else container.file
                leaves.append(_failed(Document(origin, container.name, file), fault))
                unreadable.append(fault)
                continue
            document = self._document(part, origin, file)
            leaves += [_failed(document, part.fault)] if part.fault else self._examine(document, part.own_type, depth)
        if not leaves:
            raise Fault("empty-file", f"'{container.name}' holds no files.", "Send the file again.")
        if len(unreadable) == len(leaves):
            raise unreadable[0]
        if container.media_type in (ZIP, TAR, RAR, SEVEN_ZIP):
            leaves = with_their_files(leaves, len(container.origin) + 1, self._work)
        if container.media_type in MAILS:
            leaves = [leaf.with_facts(in_mail=True) for leaf in leaves]
        return [leaves[0].with_findings(*findings), *leaves[1:]]

    def _document(self, part: ContainerPart, origin: tuple[str, ...], file: Blob) -> Document:
        name = shortened(part.name) if part.own_type else PurePosixPath(origin[-1]).name
        assets = {f"assets/{address}": self._work.keep(content) for address, content in part.assets.items()}
        return Document(origin, name, file, facts={"charset": part.charset} if part.charset else {}, annexes=assets)

    def _examine(self, document: Document, own_type: str, depth: int) -> list[Document]:
        if own_type == PDF:
            return [inspect_pdf(document, self._params, self._work, unpacked=True)]
        if own_type in FILTERS:
            return [document.with_facts(media_type=own_type, route="office", unpacked=self._params.embedded)]
        if own_type:
            return [document.with_facts(media_type=own_type, route=route_of(own_type))]
        try:
            document = inspect_file(document, self._params, self._work)
        except Fault as fault:
            return [_failed(document, fault)]
        if document.facts["route"] != "unpack":
            return [document]
        try:
            return self.leaves(document, depth + 1)
        except Fault as fault:
            _raise_if_limit(fault)
            return [_failed(document, fault)]

    def _store(self, part: ContainerPart) -> Blob:
        self._parts += 1
        self._work.limits.enforce("archive_parts", self._parts, f"The number of parts in '{self._name}'")
        self._admit(part, part.size)
        target = self._work.scratch / "part"
        with target.open("wb") as written:
            for chunk in [part.content] if isinstance(part.content, bytes) else part.content:
                self._admit(part, written.tell() + len(chunk))
                written.write(chunk)
            self._bytes += written.tell()
        return self._work.keep(target)

    def _admit(self, part: ContainerPart, size: int) -> None:
        self._work.limits.enforce("file_bytes", size, f"'{part.name}' in '{self._name}'")
        self._work.limits.enforce("unpacked_bytes", self._bytes + size, f"The content of '{self._name}'")


def _step(name: str, given: Counter[str]) -> str:
    """A part's name as a step of its origin: printable, without `..`, and not yet `given` in this container."""
    printable = "".join(character if character.isprintable() or character == "\u3000" else " " for character in name)
    pieces = [piece for piece in printable.replace("\\", "/").split("/") if piece.strip(". ")]
    step = plain = shortened("/".join(pieces).strip()) or "unnamed"
    suffix = PurePosixPath(plain).suffix
    while given[step]:
        given[plain] += 1
        step = f"{plain.removesuffix(suffix)} ({given[plain]}){suffix}"
    given[step] = 1
    return step


def _raise_if_limit(fault: Fault) -> None:
    """A container that is past a limit fails the whole input, and not only its own part."""
    if fault.failure.code == "limit-exceeded":
        raise fault


def _failed(document: Document, fault: Fault) -> Document:
    """As `on-failure: keep` would leave it."""
    if fault.failure.blame != "input":
        raise fault
    return replace(document, facts={"route": "", "error": fault.failure.code, "error_message": fault.failure.message})
