"""Finds mistakes that types do not catch, such as a name that no other section declares.

A value that contains `${NAME}` is checked only by the host that uses it.
"""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import fields

from ..model.command import JobParams
from ..model.failure import Fault, suggest
from ..model.naming import check_pattern
from .flows import Signature
from .intake import FolderSection, IntakeSection
from .parameters import parameters_of
from .reader import VARIABLE, YamlNode
from .schema import TopologySection

_MAX_TIMEOUT_DAYS = 10
"""Sockets and gRPC count a timeout's milliseconds in 31 bits, and gRPC is given twice the `silence`."""


def check_sections(declared: TopologySection, commands: Mapping[str, Signature], top: YamlNode) -> None:
    _check_intakes(declared, commands, top)
    _check_text_sources(declared, top)
    _check_callbacks(declared, top)
    _check_timeouts(declared, top)
    for field in fields(declared.limits):
        if getattr(declared.limits, field.name) < 0:
            top.at("limits", field.encode_name).refuse("A limit cannot be negative.", "Give a larger number.")
    for name, host in declared.hosts.items():
        for key, addresses in ("address", host.address.replace(",", " ")), ("listen", host.listen):
            with top.at("hosts", name, key).locate_faults():
                for address in () if VARIABLE.search(addresses) else addresses.split():
                    checked_address(address)


def checked_address(address: str) -> str:
    """Returns the address if it is valid. gRPC would guess a missing port, and wrap a port that is too large."""
    match = re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\]):(\d{1,5})", address, re.ASCII)
    if not (match and 0 < int(match[1]) < 65536):
        remedy = "Write it as HOST:PORT, with an IPv6 address in brackets."
        raise Fault("bad-option", f"'{address}' is not an address.", remedy)
    return address


def require_granted(kind: str, name: str, declared: Mapping[str, Any], project: str) -> None:
    """Raises a `Fault` unless the project may use the source, target or callback with this name."""
    granted = [each for each, settings in declared.items() if project in settings.projects]
    if name not in granted:
        raise Fault(f"unknown-{kind}", f"The project '{project}' has no {kind} '{name}'.", suggest(name, granted))


def signing_key(callback: str, secret: str) -> bytes:
    """Decodes a callback's secret, which has the format that Standard Webhooks defines."""
    with suppress(ValueError):
        if key := base64.b64decode(secret.removeprefix("whsec_") + "=="):
            return key
    remedy = "Use 'whsec_' and then 24 or more random bytes in base64."
    raise Fault("bad-topology", f"The callback '{callback}' has no valid secret.", remedy)


def _check_callbacks(declared: TopologySection, top: YamlNode) -> None:
    for name, section in declared.callbacks.items():
        node = top.at("callbacks", name)
        for key, url in ("url", section.url), ("proxy", section.proxy or section.url):
            if not (VARIABLE.search(url) or re.match(r"(?i)https?://[^/\s]", url)):
                node.at(key).refuse(f"The callback '{name}' has no valid '{key}'.", "Give an http or https URL.")
        if not VARIABLE.search(section.secret):
            with node.at("secret").locate_faults():
                signing_key(name, section.secret)


def _check_timeouts(declared: TopologySection, top: YamlNode) -> None:
    timeouts = {("silence",): declared.silence} | {
        (heading, name, "timeout"): getattr(connector, "timeout", None)
        for heading, connectors in (("sources", declared.sources), ("targets", declared.targets))
        for name, connector in connectors.items()
    }
    for path, seconds in timeouts.items():
        if seconds is not None and not 0.001 <= seconds <= _MAX_TIMEOUT_DAYS * 86_400:
            node = top.at(*path)
            node.refuse(f"'{path[-1]}' cannot be '{node.text}'.", f"Give a time from 1ms to {_MAX_TIMEOUT_DAYS}d.")


def _check_intakes(declared: TopologySection, commands: Mapping[str, Signature], top: YamlNode) -> None:
    for number, section in enumerate(declared.intake):
        node = top.at("intake", number)
        if any(section.requester == earlier.requester for earlier in declared.intake[:number]):
            node.refuse(f"Two intakes would both have the name '{section.requester}'.", "Give one of them a 'name'.")
        if isinstance(section, FolderSection):
            _check_folder(section, declared, node)
        else:
            with node.at("source").locate_faults():
                require_granted("source", section.source, declared.sources, section.project)
        for flow in section.flows:
            if flow not in commands:
                node.at("flow").refuse(f"There is no flow '{flow}'.", suggest(flow, commands))
        _check_params(section, commands, node)


def _check_folder(section: FolderSection, declared: TopologySection, node: YamlNode) -> None:
    remedy = "Use a folder that has no other purpose, such as ./jobs."
    if section.path == node.file.parent.resolve():
        problem = "This folder holds the topology, so its files would be taken as inputs and removed."
        node.at("path").refuse(problem, remedy)
    if sum(isinstance(each, FolderSection) and each.path == section.path for each in declared.intake) > 1:
        node.at("path").refuse("Two intakes have this folder, and would take each other's inputs.", remedy)
    params = {name: text.strip() for name, text in section.params.items()}
    if params.get("project", "") not in ("", section.project):
        problem = f"The folder's jobs can run only in its project '{section.project}'."
        node.at("params", "project").refuse(problem, "Set 'project' beside 'path' instead.")
    for name, kind, connectors in (
        ("callback", "callback", declared.callbacks),
        ("deliver", "target", declared.targets),
        ("source", "source", declared.sources),
    ):
        if params.get(name):
            with node.at("params", name).locate_faults():
                require_granted(kind, params[name], connectors, section.project)
    with node.at("params", "filename").locate_faults():
        check_pattern(params.get("filename", ""))


def _check_params(section: IntakeSection, commands: Mapping[str, Signature], node: YamlNode) -> None:
    """Checks an intake's parameters now, because a wrong one would otherwise fail each of its inputs."""
    known = {name: parameter for flow in section.flows for name, parameter in commands[flow].parameters.items()}
    if isinstance(section, FolderSection):
        known |= parameters_of(JobParams)
    for name, text in section.params.items():
        entry = node.at("params", name)
        if name not in known:
            entry.refuse(f"The intake's jobs have no parameter '{name}'.", suggest(name, known))
        if text.strip():
            with entry.locate_faults():
                known[name].read(name, text)


def _check_text_sources(declared: TopologySection, top: YamlNode) -> None:
    sources = declared.sources
    for name, asked in declared.renditions.text_sources.items():
        entry = top.at("renditions", "text-sources", name)
        for each in name, *asked:
            if each not in sources:
                entry.refuse(f"There is no source '{each}'.", suggest(each, sources))
            if missing := sorted(set(sources[name].projects) - set(sources[each].projects)):
                remedy = f"Add that project to the 'projects' of '{each}'."
                entry.refuse(f"'{each}' does not serve the project '{missing[0]}', as '{name}' does.", remedy)
