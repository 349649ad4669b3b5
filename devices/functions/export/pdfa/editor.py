"""Changes a PDF, and records whether any change was necessary."""

from collections.abc import Iterable

import pikepdf
from pikepdf import Object

from .....model.document import Finding


class UnrepairableError(Exception):
    """A page holds something that PDF/A cannot express. The message completes the sentence 'The page has …'."""


class Editor:
    def __init__(self, pdf: pikepdf.Pdf, name: str) -> None:
        self.pdf = pdf
        self.name = name
        """The file's name, for messages."""
        self.changed = False
        self.text_changed = False
        """Whether fonts or drawing instructions were replaced, so that the pages' text should be checked."""
        self.has_unreadable_text = False
        """Whether MuPDF misreads the source's text, so that there is nothing to check the result against."""
        self.findings: dict[str, Finding] = {}
        """The findings by their codes, since one of each kind is enough."""

    def set(self, holder: Object, key: str | int, value: object) -> None:
        holder[key] = value
        self.changed = True

    def drop(self, holder: Object, keys: Iterable[str]) -> bool:
        """Removes these keys, and returns whether any was there."""
        present = [key for key in keys if holder.get(key) is not None]
        for key in present:
            del holder[key]
            self.changed = True
        return bool(present)

    def report(self, code: str, message: str) -> None:
        self.findings.setdefault(code, Finding(code, message))
