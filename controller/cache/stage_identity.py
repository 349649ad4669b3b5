"""Defines when two of the controller's subtasks are the same work. The scheduler merges and caches them by this.

The broad key of a task with one document covers its bytes and its extension, but not its name, its position in the
batch or its key in a source. The exact key adds the name. A task with several documents has a single key that covers
all of those, because an operation that merges documents puts their names into bookmarks.
"""

from collections.abc import Iterator
from importlib.metadata import version

from ...model.document import Document
from ...model.flow import HOOK_PREFIX
from ...model.keys import content_key
from ...model.messages import Task
from ...scheduler.merging import WorkKeys, WorkResult
from ...topology.tree import Device, Topology
from .entries import cache_key
from .renaming import depends_on_name, renamed

_SOURCE_FACTS = frozenset({"source", "key", "version", "wanted"})
"""These say where a document came from. Their values are left out of the key, unless some rule tests them."""


class StageIdentity:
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

    def applies_to(self, task: Task) -> bool:
        return task.operation in self._definitions and not any(name.startswith(HOOK_PREFIX) for name in task.params)

    def keys(self, task: Task, engine_versions: set[str]) -> WorkKeys:
        documents, input_hash = task.documents, task.documents[0].file.sha256 if task.documents else ""
        inputs = self._without_name(documents[0]) if len(documents) == 1 else documents
        how = task.operation, self._definitions[task.operation], engine_versions, task.params, task.assets
        broad = cache_key(task.project, input_hash, how, inputs)
        exact = cache_key(task.project, input_hash, broad, documents[0].name) if len(documents) == 1 else broad
        return WorkKeys(broad, exact)

    def needs_exact_key(self, result: WorkResult) -> bool:
        return result.asked is not None and depends_on_name(result.asked, result.documents, result.failures)

    def adapt(self, result: WorkResult, task: Task) -> list[Document]:
        if result.asked is None or result.asked == task.documents[0]:
            return result.documents
        return [renamed(each, result.asked, task.documents[0]) for each in result.documents]

    def _without_name(self, document: Document) -> tuple[object, ...]:
        facts = {name: "" if name in self._ignored_facts else value for name, value in document.facts.items()}
        extension = document.name.removeprefix(document.stem)
        return document.origin[1:], extension, document.pages, facts, document.annexes, document.findings


def _definition(root: Device, operation: str, leaves: frozenset[str]) -> Iterator[object]:
    """Yields the sub-flows and the settings in the topology that decide how an operation is done."""
    for _, device in root.edges():
        if device.flows and operation in device.offers:
            yield device.flows
        if device.settings and device.offers.keys() & leaves:
            yield repr(device.settings)
