"""Located YAML into typed structs, so that a mistake is reported with its own line."""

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
from .reader import YamlNode, path_in


class Section(Struct, frozen=True, kw_only=True, rename="kebab"):
    """A mapping in the file. Its `__post_init__` may raise `ValueError` for what types cannot say."""


def build(node: YamlNode, kind: Any, name: str = "the topology") -> Any:
    """`name` is what a message calls the value."""
    if reader := _READERS.get(kind):
        return reader(node)
    origin, arguments = get_origin(kind), get_args(kind)
    if kind == Value:
        return node.value if node.scalar(name) else ""
    if origin in (Union, UnionType):
        return build(node, _member(node, arguments, name), name)
    if origin in (list, tuple):
        items = [build(item, arguments[0], name) for item in node.items()]
        return items if origin is list else tuple(items)
    if origin is dict:
        mapping = _mapping(node, name).items()
        return {key: build(item, arguments[1], f"'{key}'") for key, item in mapping if _counts(item, arguments[1])}
    if is_struct(kind):
        return _struct(node, kind, name)
    text = node.scalar(name)
    with node.blamed():
        return text if kind is str else read_text(name.strip("'"), text.strip(), kind)


def _database_url(node: YamlNode) -> str:
    """An SQLite file is a path like any other."""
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


def _counts(item: YamlNode, kind: Any) -> bool:
    """Null is not the text 'null', but no entry."""
    return item.value is not None or kind is not str


def _mapping(node: YamlNode, name: str) -> dict[str, YamlNode]:
    if isinstance(node.value, dict):
        return node.value
    return {} if node.value is None else node.refuse(f"{name} must be a mapping.", "Write it like {key: value}.")


def _member(node: YamlNode, union: tuple[Any, ...], name: str) -> Any:
    """Of an optional type, or of a union of structs that their `type` tells apart."""
    members = [member for member in union if member is not NoneType]
    if len(members) == 1:
        return members[0]
    by_tag = {member.__struct_config__.tag: member for member in members}
    tag = _mapping(node, name).get("type")
    if not (tag and tag.text.lower() in by_tag):
        (tag or node).refuse(f"{name} has no known 'type'.", suggest(tag.text if tag else "", by_tag))
    return by_tag[tag.text.lower()]


def _struct(node: YamlNode, kind: Any, name: str) -> Struct:
    known = fields_by_key(kind)
    values: dict[str, Any] = {}
    for key, item in _mapping(node, name).items():
        if key == kind.__struct_config__.tag_field:
            continue
        if key not in known:
            item.refuse(f"'{key}' is not a key of {name}.", suggest(key, known))
        if item.value is not None:
            values[known[key].name] = build(item, Bytes if key.endswith("-bytes") else known[key].type, f"'{key}'")
    for key, field in known.items():
        if field.required and field.name not in values:
            node.refuse(f"{name} lacks '{key}'.", "Add it.")
    try:
        return kind(**values)
    except ValueError as error:
        node.refuse(f"{name} is wrong: {error}.", "Correct it.")
