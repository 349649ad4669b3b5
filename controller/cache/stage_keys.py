"""What makes two tasks the same work.

A task of one document is known by its bytes and its extension, not by its name, its place in the batch or its key in a
source. A task of several is known by those too, since merging puts names into bookmarks.
"""

from collections.abc import Iterator
from importlib.metadata import version

from ...model.document import Document
from ...model.flow import HOOK_PREFIX
from ...model.keys import content_key
from ...model.messages import Task
from ...topology.tree import Device, Topology

_SOURCE_FACTS = frozenset({"source", "key", "version", "wanted"})


class StageKeys:
    def __init__(self, topology: Topology) -> None:
        root, release = topology.root, version("oakgall")
        self._definitions = {
            name: content_key(release, topology.declared.limits, list(_definition(root, name, signature.leaves)))
            for name, signature in root.offers.items()
            if signature.pure
        }
        stages = (stage for _, device in root.edges() for flow in device.flows.values() for stage in flow.stages)
        read_by_rules = {fact for stage in stages if stage.when for fact in stage.when.defaults}
        self._ignored_facts = _SOURCE_FACTS - read_by_rules

    def is_pure(self, task: Task) -> bool:
        return task.operation in self._definitions and not any(name.startswith(HOOK_PREFIX) for name in task.params)

    def of(self, task: Task, engines: set[str]) -> str:
        given = self._without_name(task.documents[0]) if len(task.documents) == 1 else task.documents
        definition = self._definitions[task.operation]
        return content_key(task.project, task.operation, definition, engines, task.params, task.assets, given)

    def _without_name(self, document: Document) -> tuple[object, ...]:
        facts = {name: "" if name in self._ignored_facts else value for name, value in document.facts.items()}
        extension = document.name.removeprefix(document.stem)
        findings = [(each.code, each.page, each.part) for each in document.findings]
        return document.origin[1:], extension, document.file, document.pages, facts, document.annexes, findings


def _definition(root: Device, operation: str, leaves: frozenset[str]) -> Iterator[object]:
    """What the topology says of how an operation is done."""
    for _, device in root.edges():
        if device.flows and operation in device.offers:
            yield device.flows
        if device.settings and device.offers.keys() & leaves:
            yield repr(device.settings)
