"""What makes two tasks the same work, and how the result of one becomes the result of the other.

A task of one document is known by its bytes and its extension, not by its name, its place in the batch or its key in a
source. A task of several is known by those too, since merging puts names into bookmarks.
"""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import PurePosixPath

from msgspec.structs import replace

from ...model.document import Document, Finding, Value
from ...model.failure import Failure
from ...model.flow import HOOK
from ...model.messages import Task
from ...model.renditions import SHOWS_NAME
from ...topology.tree import Device, Topology
from .entries import Result, key_of

_WHEREABOUTS = frozenset({"source", "key", "version", "wanted"})


class Keys:
    def __init__(self, topology: Topology) -> None:
        root, release = topology.root, version("oakgall")
        self._recipes = {
            name: key_of(release, topology.declared.limits, list(_recipe(root, name, signature.leaves)))
            for name, signature in root.offers.items()
            if signature.pure
        }
        stages = (stage for _, device in root.edges() for flow in device.flows.values() for stage in flow.stages)
        self._ignored = _WHEREABOUTS - {fact for stage in stages if stage.when for fact in stage.when.defaults}

    def is_pure(self, task: Task) -> bool:
        return task.operation in self._recipes and not any(name.startswith(HOOK) for name in task.params)

    def of(self, task: Task, engines: set[str]) -> str:
        given = self._nameless(task.documents[0]) if len(task.documents) == 1 else task.documents
        return key_of(task.project, task.operation, self._recipes[task.operation], engines, task.params, given)

    def _nameless(self, document: Document) -> tuple[object, ...]:
        facts = {name: "" if name in self._ignored else value for name, value in document.facts.items()}
        extension, codes = document.name.removeprefix(document.stem), [each.code for each in document.findings]
        return document.origin[1:], extension, document.file, document.pages, facts, document.annexes, codes


def _recipe(root: Device, operation: str, leaves: frozenset[str]) -> Iterator[object]:
    """What the topology says of how an operation is done."""
    for _, device in root.edges():
        if device.flows and operation in device.offers:
            yield device.flows
        if device.settings and device.offers.keys() & leaves:
            yield repr(device.settings)


def renamed(result: Result, task: Task) -> Result | None:
    """The result as this task, which has the same key, would have had it. None if that cannot be told."""
    old = result.asked
    if old is None or old == (new := task.documents[0]):
        return result
    if old.name != new.name and not all(_can_be_renamed(each, old) for each in result.documents):
        return None
    renaming = _Renaming(old, new)
    return Result([renaming.document(each) for each in result.documents], renaming.failure(result.failure))


def _can_be_renamed(made: Document, old: Document) -> bool:
    return not made.facts.get(SHOWS_NAME) and (_is_member(made, old) or _named_after(made, old))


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
