"""Loads a topology file, and builds the checked tree of devices and the flows that callers may send."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..model.command import JOB_PARAMETERS
from ..model.failure import suggest
from ..model.flow import Flow
from ..model.function import Function
from ..model.renditions import RENDITION_OPERATIONS
from ..model.review import REVIEW
from ..model.template import TemplateView
from .checks import check_sections
from .flows import FlowReader, Signature, operation_signature
from .includes import expand_includes
from .reader import DEFAULT, YamlNode, read
from .schema import DeviceSection, TopologySection
from .sections import build

MAIN_HOST = "main"
"""The controller's host."""

_SPARE_SLOTS = 2

_CONTROLLER_OPERATIONS = (REVIEW, *RENDITION_OPERATIONS)
"""The operations that the controller performs. No device offers them, so only the controller's flows can run them."""


@dataclass(frozen=True)
class Device:
    path: str
    """The names from the root down, as in `scanning/reading/ocr`. The controller's path is empty."""
    host: str
    labels: frozenset[str]
    offers: Mapping[str, Signature]
    children: tuple["Device", ...] = ()
    flows: Mapping[str, Flow] = field(default_factory=dict[str, Flow])
    function: Function | None = None
    slots: int = 0
    spare_slots: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict[str, Any])
    folder: Path = Path()
    """The topology's folder, which holds the administrator's own modules."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def edges(self) -> Iterator[tuple["Device", "Device"]]:
        """Yields every pair of parent and child at or below this device."""
        for child in self.children:
            yield self, child
            yield from child.edges()


@dataclass(frozen=True)
class Topology:
    file: Path
    root: Device
    commands: Mapping[str, Signature]
    declared: TopologySection

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys([MAIN_HOST, *(child.host for _, child in self.root.edges())]))

    def shipped_templates(self) -> list[TemplateView]:
        """Returns the templates that come with the functions of this topology."""
        declared = dict.fromkeys(child.function.templates for _, child in self.root.edges() if child.function)
        return [template for templates in declared for template in templates()]


def load(file: Path | None, functions: Mapping[str, Function]) -> Topology:
    """Loads a topology, or the default one. A mistake raises a `Fault` that names the file, the line and the remedy."""
    file = file or DEFAULT
    top = read(file)
    declared: TopologySection = build(top, TopologySection)
    reader = _TreeReader(functions, file.resolve().parent)
    root = Device(path="", host=MAIN_HOST, labels=frozenset(), offers={})
    children = reader.children(declared.devices, root)
    offered = _offered(children)
    own = {each.name: replace(operation_signature(each), leaves=frozenset[str]()) for each in _CONTROLLER_OPERATIONS}
    commands = {name: reader.command(node, offered | own) for name, node in expand_includes(declared.flows).items()}
    if not commands:
        top.refuse("The topology has no flows.", "Add 'flows', or begin with 'extends: default'.")
    check_sections(declared, commands, top)
    root = replace(root, offers=offered, children=children)
    topology = Topology(file.resolve(), root, commands, declared)
    for host in declared.hosts:
        if host not in topology.hosts:
            top.at("hosts", host).refuse(f"No device is placed on the host '{host}'.", suggest(host, topology.hosts))
    return topology


class _TreeReader:
    def __init__(self, functions: Mapping[str, Function], folder: Path) -> None:
        self._folder = folder
        self._functions = functions
        operations = [
            *_CONTROLLER_OPERATIONS,
            *(each for function in functions.values() for each in function.operations),
        ]
        self._facts = {name: default for operation in operations for name, default in operation.gives.items()}

    def children(self, nodes: dict[str, YamlNode], parent: Device) -> tuple[Device, ...]:
        for name, node in nodes.items():
            if not re.fullmatch(r"\w[\w.-]*", name):
                node.refuse(f"'{name}' is not a valid name for a device.", "Use letters, digits, '-' and '_'.")
        return tuple(self._device(node, name, parent) for name, node in nodes.items())

    def command(self, node: YamlNode, offered: Mapping[str, Signature]) -> Signature:
        """Reads one of the controller's flows. Nothing runs before it, so it must give every fact that it reads."""
        signature = self._flow(node, offered)
        for fact, reader_node in signature.needs.items():
            givers = " or ".join(f"'{name}'" for name, each in offered.items() if fact in each.gives)
            reader_node.refuse(
                f"No earlier stage gives the fact '{fact}'.", f"Run {givers or 'one that does'} before it."
            )
        for name in signature.parameters:
            if name in JOB_PARAMETERS:
                node.at("params", name).refuse(f"'{name}' is a parameter of every job.", "Give it another name.")
        return signature

    def _flow(self, node: YamlNode, offered: Mapping[str, Signature]) -> Signature:
        return FlowReader(node, offered, self._facts, self._folder).signature()

    def _device(self, node: YamlNode, name: str, parent: Device) -> Device:
        path = f"{parent.path}/{name}".lstrip("/")
        section: DeviceSection = build(node, DeviceSection, f"the device '{path}'")
        device = Device(path, section.host or parent.host, labels=parent.labels.union(section.labels), offers={})
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", device.host):
            node.at("host").refuse(
                f"'{device.host}' is not a valid name for a host.", "Use lowercase letters, digits and '-'."
            )
        if bool(section.function) == bool(section.devices):
            node.refuse(
                f"The device '{path}' is neither a function device nor a logical device.",
                "Give it either 'function' or 'devices'.",
            )
        return self._leaf(node, section, device) if section.function else self._logical(node, section, device)

    def _logical(self, node: YamlNode, section: DeviceSection, device: Device) -> Device:
        for key in "slots", "spare-slots", "memory", "settings":
            if getattr(section, key.replace("-", "_")):
                node.at(key).refuse(f"Only a function device has '{key}'.", "Move it to a function device.")
        children = self.children(section.devices, device)
        offered = _offered(children)
        own = {
            name: replace(self._flow(flow, offered), labels=(device.labels,))
            for name, flow in expand_includes(section.flows).items()
        }
        flows = {name: signature.flow for name, signature in own.items() if signature.flow}
        return replace(device, offers=offered | own, children=children, flows=flows)

    def _leaf(self, node: YamlNode, section: DeviceSection, device: Device) -> Device:
        if section.flows:
            node.at("flows").refuse("Only a logical device has 'flows'.", "Move it to a logical device.")
        function = self._functions.get(section.function)
        if not function:
            problem = f"There is no function '{section.function}', built in or in an installed plug-in."
            node.at("function").refuse(problem, suggest(section.function, self._functions))
        signatures = {operation.name: operation_signature(operation) for operation in function.operations}
        return replace(
            device,
            offers={name: replace(signature, labels=(device.labels,)) for name, signature in signatures.items()},
            function=replace(function, memory=section.memory << 20) if section.memory else function,
            slots=section.slots or _core_count(),
            spare_slots=_spare_slots(section, function),
            settings=section.settings,
            folder=self._folder,
        )


def _spare_slots(section: DeviceSection, function: Function) -> int:
    if section.spare_slots is not None:
        return section.spare_slots
    built_in = all(operation.code.startswith("oakgall.") for operation in function.operations)
    if section.slots and (function.runs_user_code or not built_in):
        return 0  # The administrator's code may rely on that limit, because of a licence or a lock.
    return min(section.slots or _SPARE_SLOTS, _SPARE_SLOTS)


def _offered(children: tuple[Device, ...]) -> dict[str, Signature]:
    """Returns the operations that any of the children offers."""
    offered: dict[str, Signature] = {}
    for child in children:
        for name, signature in child.offers.items():
            first = offered.get(name)
            if first and first.effects != signature.effects:  # A task may go to either device.
                first = replace(first, pure=False, effects="some")
            offered[name] = replace(first, labels=first.labels + signature.labels) if first else signature
    return offered


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
