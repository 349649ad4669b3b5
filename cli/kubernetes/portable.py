"""Flattens a topology into one file that means the same on any machine."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from ...topology.reader import YamlNode, read
from ...topology.tree import Topology

_SLOTS = 2
"""The slots of a device that declares none. A container would otherwise count the cores of its whole machine."""


class PortableTopology:
    def __init__(self, topology: Topology, overrides: Mapping[str, Any]) -> None:
        self.topology = topology
        self._keys = _unwrapped(read(topology.file)) | dict(overrides)
        self.slots: dict[str, int] = {}
        for _, device in topology.root.edges():
            if device.function:
                section = self._keys
                for name in device.path.split("/"):
                    section = section["devices"][name]
                self.slots[device.path] = device.slots if "slots" in section else _SLOTS
                section["slots"] = self.slots[device.path]

    def files(self) -> dict[str, str]:
        """Returns the topology's file, and the modules beside it that its custom steps name."""
        text = self.text()
        modules = sorted(self.topology.file.parent.glob("*.py"))
        named = [each for each in modules if re.search(rf'"{re.escape(each.stem)}(\.py)?:', text)]
        return {"topology.yaml": text} | {each.name: each.read_text("utf-8-sig") for each in named}

    def text(self, *keys: str) -> str:
        """Returns the YAML for these top-level keys, or for the whole topology if none are given."""
        chosen = {key: value for key, value in self._keys.items() if key in keys or not keys}
        return yaml.dump(chosen, Dumper=PlainDumper, sort_keys=False, allow_unicode=True, width=1000)


def _unwrapped(node: YamlNode) -> Any:
    if isinstance(node.value, dict):
        return {key: _unwrapped(item) for key, item in node.value.items()}
    return [_unwrapped(item) for item in node.value] if isinstance(node.value, list) else node


class PlainDumper(yaml.SafeDumper):
    """Repeats a value in place of giving it an anchor."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _as_typed(dumper: Any, node: YamlNode) -> yaml.ScalarNode:
    """Quotes text and nothing else, so that `1.10` and `"1.10"` both stay what they were."""
    if isinstance(node.value, str):
        return yaml.ScalarNode("tag:yaml.org,2002:str", node.value, style='"')
    return yaml.ScalarNode(dumper.resolve(yaml.ScalarNode, node.text or "null", (True, False)), node.text or "null")


PlainDumper.add_representer(YamlNode, _as_typed)
