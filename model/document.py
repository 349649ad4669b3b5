"""Documents, which are what moves between stages. The scheduler splits and joins them without opening a file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from .failure import Failure

Value = str | int | float | bool
"""The value of a fact or a parameter."""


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
    """Something that a caller should know about a result. Its code is stable, and its message is not."""

    code: str
    message: str
    page: int = WHOLE_DOCUMENT
    """The page that the finding is about. It is renumbered when pages are merged or left out."""
    part: str = ""
    """The path of the archive member or mail attachment that the finding is about."""


class Document(Struct, frozen=True, omit_defaults=True, gc=False):
    """A file, or a range of its pages, with what is known about it. Its methods return changed copies."""

    origin: tuple[str, ...]
    """Where it came from: the number of the command's input, then one step for each container that it was in."""
    name: str
    file: Blob
    pages: tuple[int, int] | None = None
    """The first and last page, counted from 1, if this is a range of the file. None means the whole file."""
    facts: dict[str, Value] = {}
    annexes: dict[str, Blob] = {}
    """Named side files. One named `page/N/…` belongs to page N and follows it when the document is split."""
    findings: tuple[Finding, ...] = ()
    """When the document is split, a finding goes to the range that has its page, or else to the first range."""
    failure: Failure | None = None
    """A failed document keeps its position in the batch, and later stages skip it."""
    number: int = 0
    """Its position in the order in which results are named. It is 0 until a delivery or a retry fixes that order."""

    @property
    def media_type(self) -> str:
        return str(self.facts.get("media_type", "application/octet-stream"))

    @property
    def page_numbers(self) -> range:
        """The numbers of its pages, counted from 1. The range is empty while the page count is unknown."""
        first, last = self.pages or (1, int(self.facts.get("page_count", 0)))
        return range(first, last + 1)

    @property
    def stem(self) -> str:
        return self.name.rpartition(".")[0] or self.name

    def derive(self, name: str, file: Blob, **facts: Value) -> Self:
        """Returns a document for a new file that was made from this one.

        It has the same origin and findings, no annexes, and only the given facts.
        """
        return type(self)(self.origin, name, file, facts=facts, findings=self.findings)

    def with_facts(self, **facts: Value) -> Self:
        return replace(self, facts=self.facts | facts)

    def with_annexes(self, annexes: dict[str, Blob]) -> Self:
        return replace(self, annexes=self.annexes | annexes)

    def with_findings(self, *findings: Finding) -> Self:
        return replace(self, findings=tuple(dict.fromkeys(self.findings + findings)))

    def findings_by_page(self) -> defaultdict[int, list[Finding]]:
        """Groups the findings by page. Those that are about none of its pages are under `WHOLE_DOCUMENT`."""
        numbers, by_page = self.page_numbers, defaultdict[int, list[Finding]](list)
        for finding in self.findings:
            by_page[finding.page if finding.page in numbers else WHOLE_DOCUMENT].append(finding)
        return by_page

    def page_ranges(self, ranges: Iterable[range]) -> Iterator[Self]:
        """Yields a document for each range of pages, with the annexes and findings that belong to that range."""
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
    """Returns every stored file that the documents refer to."""
    return {file for document in documents for file in (document.file, *document.annexes.values()) if file.sha256}
