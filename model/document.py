"""What moves between stages. The scheduler splits and joins documents without opening a file."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from .failure import Failure

Value = str | int | float | bool
"""A fact, or the value of a parameter."""


class Blob(Struct, frozen=True, array_like=True):
    """A file in the store."""

    sha256: str
    size: int


NO_FILE = Blob("", 0)
"""The file of a document that is still in its source."""


class Finding(Struct, frozen=True):
    """Something a caller should know about a result. Codes are stable."""

    code: str
    message: str


class Document(Struct, frozen=True, omit_defaults=True):
    origin: tuple[str, ...]
    """The path from the submitted input: its number in the command, then one step for each container."""
    name: str
    file: Blob
    pages: tuple[int, int] | None = None
    """The first and last page, counted from 1, of a range over the unchanged file. None is the whole file."""
    facts: dict[str, Value] = {}
    annexes: dict[str, Blob] = {}
    """Named side files. One named `page/N/…` belongs to page N and follows it when the document is split."""
    findings: tuple[Finding, ...] = ()
    failure: Failure | None = None
    """A failed document keeps its place in the batch, and later stages pass it by."""
    number: int = 0
    """Its place in the order in which the job's results are named, once a delivery or a retry has fixed that."""

    @property
    def media_type(self) -> str:
        return str(self.facts.get("media_type", "application/octet-stream"))

    @property
    def page_numbers(self) -> range:
        """The pages meant, counted from 1. Empty while the page count is unknown."""
        first, last = self.pages or (1, int(self.facts.get("page_count", 0)))
        return range(first, last + 1)

    @property
    def stem(self) -> str:
        return self.name.rpartition(".")[0] or self.name

    def derive(self, name: str, file: Blob, **facts: Value) -> Self:
        """A new file made from this one. It keeps the origin and the findings, and has only the facts given."""
        return type(self)(self.origin, name, file, facts=facts, findings=self.findings)

    def with_facts(self, **facts: Value) -> Self:
        return replace(self, facts=self.facts | facts)

    def with_annexes(self, annexes: dict[str, Blob]) -> Self:
        return replace(self, annexes=self.annexes | annexes)

    def with_findings(self, *findings: Finding) -> Self:
        return replace(self, findings=tuple(dict.fromkeys(self.findings + findings)))

    def failed(self, failure: Failure) -> Self:
        return replace(self, failure=failure)


def files_of(documents: Iterable[Document]) -> set[Blob]:
    """Every stored file that the documents refer to."""
    return {file for document in documents for file in (document.file, *document.annexes.values()) if file.sha256}
