"""The operation `unpack`: replaces a container with the files in it, in order and at any depth, and inspects each.

A file's origin gains one step for each container: the member's path in an archive, or the attachment's file name. A
name that occurs again in the same container is numbered, as in `scan (2).pdf`. A container's own pages add no step.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from pkgutil import resolve_name

from msgspec.structs import replace

from ....model.document import Blob, Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.naming import shortened
from ...formats.container_part import ContainerPart
from ...formats.declarations import PDF
from ...formats.media_types import COMPRESSED, E_INVOICE, MAILS, RAR, SEVEN_ZIP, SIGNED, TAR, ZIP, route_of
from ...formats.office.media_types import FILTERS
from . import InspectParams
from .containers.archive_rules import enforce_archive_limits
from .containers.saved_pages import attach_page_assets
from .inspection import inspect_file, inspect_pdf

_READERS = {
    ZIP: "zip_tar:zip_parts",
    TAR: "zip_tar:tar_parts",
    SIGNED: "signed:parts",
    **dict.fromkeys(COMPRESSED, "zip_tar:compressed_parts"),
    **dict.fromkeys((RAR, SEVEN_ZIP), "rar_7z:parts"),
    **dict.fromkeys(MAILS, "mail:parts"),
    **dict.fromkeys((PDF, E_INVOICE, *FILTERS), "documents:parts"),
}
"""The function in `containers/` for each media type. It is imported on first use, with the libraries it needs."""


def unpack(document: Document, params: InspectParams, work: Work) -> Iterator[Document]:
    container = {
        "container": document.name,
        "container_type": document.media_type,
        "container_depth": len(document.origin),
    }
    for leaf in _Unpacker(document, params, work).leaves(document, depth=1):
        yield leaf.with_facts(**container)


class _Unpacker:
    """Unpacks one input. The limits apply to the whole input, however it is nested."""

    def __init__(self, outermost: Document, params: InspectParams, work: Work) -> None:
        self._name, self._depth = outermost.name, len(outermost.origin)
        self._params, self._work = params, work
        self._parts = self._bytes = 0

    def leaves(self, container: Document, depth: int) -> list[Document]:
        self._work.limits.enforce("archive_depth", depth, f"The nesting in '{self._name}'")
        read_parts = resolve_name(f"{__package__}.containers.{_READERS[container.media_type]}")
        leaves: list[Document] = []
        findings = list(container.findings)
        unreadable: list[Fault] = []
        steps = Counter[str]()
        parts: Iterable[ContainerPart | Finding] = read_parts(container, self._params, self._work)
        for part in parts:
            if isinstance(part, Finding):
                findings.append(replace(part, part="/".join(container.origin[self._depth :])))
                continue
            origin = container.origin if part.own_type else (*container.origin, _origin_step(part.name, steps))
            try:
                file = self._store(part)
            except Fault as fault:
                _raise_if_limit(fault)
                # The part has no bytes to attach to its notice, so the first such part gets the whole container.
                file = self._work.keep(b"") if unreadable else container.file
                leaves.append(_mark_failed(Document(origin, container.name, file), fault))
                unreadable.append(fault)
                continue
            document = self._document(part, origin, file)
            leaves += (
                [_mark_failed(document, part.fault)] if part.fault else self._inspect(document, part.own_type, depth)
            )
        if not leaves:
            raise Fault("empty-file", f"'{container.name}' holds no files.", "Send the file again.")
        if len(unreadable) == len(leaves):
            raise unreadable[0]
        if container.media_type in (ZIP, TAR, RAR, SEVEN_ZIP):
            leaves = attach_page_assets(leaves, len(container.origin) + 1, self._work)
        if container.media_type in MAILS:
            leaves = [leaf.with_facts(in_mail=True) for leaf in leaves]
        return [leaves[0].with_findings(*findings), *leaves[1:]]

    def _document(self, part: ContainerPart, origin: tuple[str, ...], file: Blob) -> Document:
        name = shortened(part.name) if part.own_type else PurePosixPath(origin[-1]).name
        assets = {f"assets/{address}": self._work.keep(content) for address, content in part.assets.items()}
        return Document(origin, name, file, facts={"charset": part.charset} if part.charset else {}, annexes=assets)

    def _inspect(self, document: Document, own_type: str, depth: int) -> list[Document]:
        if own_type == PDF:
            return [inspect_pdf(document, self._params, self._work, unpacked=True)]
        if own_type in FILTERS:
            return [document.with_facts(media_type=own_type, route="office", unpacked=self._params.embedded)]
        if own_type:
            return [document.with_facts(media_type=own_type, route=route_of(own_type))]
        try:
            document = inspect_file(document, self._params, self._work)
        except Fault as fault:
            return [_mark_failed(document, fault)]
        if document.facts["route"] != "unpack":
            return [document]
        try:
            return self.leaves(document, depth + 1)
        except Fault as fault:
            _raise_if_limit(fault)
            return [_mark_failed(document, fault)]

    def _store(self, part: ContainerPart) -> Blob:
        self._parts += 1
        self._enforce_limits(part, part.size)
        target = self._work.scratch / "part"
        with target.open("wb") as written:
            for chunk in [part.content] if isinstance(part.content, bytes) else part.content:
                self._enforce_limits(part, written.tell() + len(chunk))
                written.write(chunk)
            self._bytes += written.tell()
        return self._work.keep(target)

    def _enforce_limits(self, part: ContainerPart, size: int) -> None:
        self._work.limits.enforce("file_bytes", size, f"'{part.name}' in '{self._name}'")
        enforce_archive_limits(self._work.limits, self._name, self._parts, self._bytes + size)


def _origin_step(name: str, used: Counter[str]) -> str:
    """Returns a part's name as a step of its origin: printable, without `..`, and not yet used in this container."""
    printable = "".join(character if character.isprintable() or character == "\u3000" else " " for character in name)
    pieces = [piece for piece in printable.replace("\\", "/").split("/") if piece.strip(". ")]
    step = plain = shortened("/".join(pieces).strip()) or "unnamed"
    suffix = PurePosixPath(plain).suffix
    while used[step]:
        used[plain] += 1
        step = f"{plain.removesuffix(suffix)} ({used[plain]}){suffix}"
    used[step] = 1
    return step


def _raise_if_limit(fault: Fault) -> None:
    """Fails the whole input, and not only one part, if a container is past a limit."""
    if fault.failure.code == "limit-exceeded":
        raise fault


def _mark_failed(document: Document, fault: Fault) -> Document:
    """Marks a document as failed, in the same way as `on-failure: keep` does."""
    if fault.failure.blame != "input":
        raise fault
    return replace(document, facts={"route": "", "error": fault.failure.code, "error_message": fault.failure.message})
