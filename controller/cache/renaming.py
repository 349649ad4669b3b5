"""Turns the cached result of one document into that of another, which has the same bytes under another name."""

from pathlib import PurePosixPath

from msgspec.structs import replace

from ...model.document import Document, Finding, Value
from ...model.failure import Failure
from ...model.messages import Task
from .entries import CachedResult


def renamed(result: CachedResult, task: Task) -> CachedResult | None:
    """The result as this task, which has the same key, would have had it. None if that cannot be told."""
    old = result.asked
    if old is None or old == (new := task.documents[0]):
        return result
    if old.name != new.name and not all(_can_be_renamed(each, old) for each in result.documents):
        return None
    renaming = _Renaming(old, new)
    return CachedResult([renaming.document(each) for each in result.documents], renaming.failure(result.failure))


def _can_be_renamed(made: Document, old: Document) -> bool:
    return not made.facts.get("shows_name") and (_is_member(made, old) or _named_after(made, old))


def _is_member(made: Document, old: Document) -> bool:
    return len(made.origin) > len(old.origin) and made.name == PurePosixPath(made.origin[-1]).name


def _named_after(made: Document, old: Document) -> bool:
    return made.name == old.name or made.name.startswith((f"{old.stem}.", f"{old.stem}-"))


class _Renaming:
    def __init__(self, old: Document, new: Document) -> None:
        self._old, self._new = old, new
        self._findings = dict(zip(old.findings, new.findings, strict=True))

    def document(self, made: Document) -> Document:
        old, new = self._old, self._new
        own_name = _is_member(made, old) or not _named_after(made, old)
        return replace(
            made,
            origin=new.origin[:1] + made.origin[1:],
            name=made.name if own_name else new.stem + made.name.removeprefix(old.stem),
            facts={name: self._fact(name, value) for name, value in made.facts.items()},
            findings=tuple(map(self._finding, made.findings)),
            failure=self.failure(made.failure),
        )

    def failure(self, failure: Failure | None) -> Failure | None:
        return failure and replace(failure, message=self._message(failure.message))

    def _finding(self, finding: Finding) -> Finding:
        return self._findings.get(finding) or replace(finding, message=self._message(finding.message))

    def _fact(self, name: str, value: Value) -> Value:
        if self._old.facts.get(name) == value:
            return self._new.facts[name]
        if not isinstance(value, str):
            return value
        return self._new.name if value == self._old.name else self._message(value)

    def _message(self, text: str) -> str:
        old, new = self._old, self._new
        return text.replace(f"'{old.name}'", f"'{new.name}'").replace(f"'{old.stem}.pdf'", f"'{new.stem}.pdf'")
