"""Converts YAML nodes into typed structs. Unlike `msgspec.convert`, it reports each mistake with its line."""

import re
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from msgspec import Struct

from ..model.document import Value
from ..model.failure import suggest
from ..model.flow import Per, Timeout
from ..model.sources import DatabaseUrl, Seconds
from ..model.values import fields_by_key, is_struct, read_text
from . import quantities
from .quantities import Bytes
from .reader import YamlNode, path_in, sentence_case


class Section(Struct, frozen=True, kw_only=True, rename="kebab"):
    """A mapping in the topology. For checks that types cannot express, `__post_init__` raises a `ValueError`."""


def build(node: YamlNode, kind: Any, name: str = "the topology") -> Any:
    """Returns the node's value as the type `kind`. `name` is what an error message calls the value."""
    if reader := _READERS.get(kind):
        return reader(node)
    origin, arguments = get_origin(kind), get_args(kind)
    if kind == Value:
        return node.value if node.scalar(name) else ""
    if origin in (Union, UnionType):
        return build(node, _union_member(node, arguments, name), name)
    if origin in (list, tuple):
        items = [build(item, arguments[0], name) for item in node.items()]
        return items if origin is list else tuple(items)
    if origin is dict:
        mapping = _entries(node, name).items()
        return {key: build(item, arguments[1], f"'{key}'") for key, item in mapping if _is_entry(item, arguments[1])}
    if is_struct(kind):
        return _build_struct(node, kind, name)
    text = node.scalar(name)
    with node.locate_faults():
        return text if kind is str else read_text(name.strip("'"), text.strip(), kind)


def _database_url(node: YamlNode) -> str:
    """Returns a database URL, in which the path of an SQLite file is made absolute like any other path."""
    folder = node.file.parent.resolve()
    return re.sub(r"^sqlite\b[^:]*:///(?![/$]|file:)", lambda start: f"{start[0]}{folder}/", node.scalar("A URL"))


_READERS: dict[Any, Callable[[YamlNode], Any]] = {
    YamlNode: lambda node: node,
    Any: YamlNode.plain,
    Path: path_in,
    DatabaseUrl: _database_url,
    Seconds: quantities.seconds,
    Bytes: quantities.size,
    Per: quantities.per,
    tuple[Timeout, ...]: quantities.timeouts,
}


def _is_entry(item: YamlNode, kind: Any) -> bool:
    """A null in a mapping of texts means that there is no entry, and not the text 'null'."""
    return item.value is not None or kind is not str


def _entries(node: YamlNode, name: str) -> dict[str, YamlNode]:
    if isinstance(node.value, dict):
        return node.value
    if node.value is not None:
        node.refuse(f"{sentence_case(name)} must be a mapping.", "Write it like {key: value}.")
    return {}


def _union_member(node: YamlNode, union: tuple[Any, ...], name: str) -> Any:
    """Returns the member of a union to build: the one that is not None, or the struct that the key `type` names."""
    members = [member for member in union if member is not NoneType]
    if len(members) == 1:
        return members[0]
    by_tag = {member.__struct_config__.tag: member for member in members}
    tag = _entries(node, name).get("type")
    if not (tag and tag.text.lower() in by_tag):
        (tag or node).refuse(f"The 'type' of {name} is missing or unknown.", suggest(tag.text if tag else "", by_tag))
    return by_tag[tag.text.lower()]


def _build_struct(node: YamlNode, kind: Any, name: str) -> Struct:
    known = fields_by_key(kind)
    values: dict[str, Any] = {}
    for key, item in _entries(node, name).items():
        if key == kind.__struct_config__.tag_field:
            continue
        if key not in known:
            item.refuse(f"'{key}' is not a key of {name}.", suggest(key, known))
        if item.value is not None:
            values[known[key].name] = build(item, Bytes if key.endswith("-bytes") else known[key].type, f"'{key}'")
    for key, field in known.items():
        if field.required and field.name not in values:
            node.refuse(f"'{key}' is missing in {name}.", "Add it.")
    try:
        return kind(**values)
    except ValueError as error:
        node.refuse(f"In {name}, {error}.", "")
