"""What moves between stages. The scheduler splits and joins documents without opening a file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from .failure import Failure

Value = str | int | float | bool
"""A fact, or the value of a parameter."""


WHOLE_DOCUMENT = 0
"""The page of a finding that is not about a single page."""


# A job may have many thousands of these three types. They never form cycles, so the garbage collector skips them.
class Blob(Struct, frozen=True, array_like=True, gc=False):
    """A file in the store."""

    sha256: str
    size: int


NO_FILE = Blob("", 0)
"""The file of a document that is still in its source."""


class Finding(Struct, frozen=True, omit_defaults=True, gc=False):
    """Something a caller should know about a result. Codes are stable."""

    code: str
    message: str
    page: int = WHOLE_DOCUMENT
    """The page of its document that it is about. It is renumbered when pages are merged or left out."""
    part: str = ""
    """The path of the member of an archive, or the attachment of a mail, that it is about."""


class Document(Struct, frozen=True, omit_defaults=True, gc=False):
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
    """When the document is split, each goes to one of the pieces: the one with its page, or else the first."""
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

    def findings_by_page(self) -> defaultdict[int, list[Finding]]:
        """Those that are about none of its pages are under `WHOLE_DOCUMENT`."""
        numbers, by_page = self.page_numbers, defaultdict[int, list[Finding]](list)
        for finding in self.findings:
            by_page[finding.page if finding.page in numbers else WHOLE_DOCUMENT].append(finding)
        return by_page

    def page_ranges(self, ranges: Iterable[range]) -> Iterator[Self]:
        """A document for each range of pages, with the annexes and the findings that belong to it."""
        findings, annexes = self.findings_by_page(), defaultdict[int, dict[str, Blob]](dict)
        for name, file in self.annexes.items():
            kind, _, rest = name.partition("/")
            number = rest.partition("/")[0]
            annexes[int(number) if kind == "page" and number.isdecimal() else WHOLE_DOCUMENT][name] = file
        for numbers in ranges:
            pages = (WHOLE_DOCUMENT, *numbers)
            yield replace(
                self,
                pages=(numbers[0], numbers[-1]),
                annexes={name: file for page in pages if page in annexes for name, file in annexes[page].items()},
                findings=tuple(finding for page in pages for finding in findings.pop(page, ())),
            )

    def failed(self, failure: Failure) -> Self:
        return replace(self, failure=failure)


def referenced_files(documents: Iterable[Document]) -> set[Blob]:
    """Every stored file that the documents refer to."""
    return {file for document in documents for file in (document.file, *document.annexes.values()) if file.sha256}
