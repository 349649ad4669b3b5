"""Located YAML into typed structs, so that a mistake is reported with its own line."""

import re
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import msgspec
from msgspec import Struct

from ..model.failure import suggest
from ..model.sources import DatabaseUrl, Seconds
from . import quantities
from .reader import Located


def build(node: Located, kind: Any, name: str = "the topology") -> Any:
    if get_origin(kind) in (Union, UnionType):
        kind = _alternative(node, kind, name)
    if kind is Located:
        return node
    if kind is Any:
        return node.plain()
    origin, arguments, value = get_origin(kind), get_args(kind), node.value
    if isinstance(value, dict) and _is_struct(kind):
        return _struct(node, value, kind, name)
    if isinstance(value, dict) and origin is dict:
        return {key: build(item, arguments[1], f"'{key}'") for key, item in value.items()}
    if origin in (list, tuple) and not isinstance(value, dict):
        items = value if isinstance(value, list) else [node]
        built = [build(item, arguments[0], name) for item in items]
        return built if origin is list else tuple(built)
    if kind is Seconds:
        return quantities.seconds(node.text, node)
    if kind is DatabaseUrl and not isinstance(value, dict | list):  # An SQLite file is a path like any other.
        folder = node.file.parent.resolve()
        return re.sub(r"^sqlite\b[^:]*:///(?![/$]|file:)", lambda start: f"{start[0]}{folder}/", node.text)
    if kind in (str, Path) and not isinstance(value, dict | list):
        return node.text if kind is str else (node.file.parent / Path(node.text).expanduser()).resolve()
    try:
        return msgspec.convert(node.plain(), kind, strict=False)
    except msgspec.ValidationError as error:
        choices = [choice for choice in arguments if isinstance(choice, str)]
        node.refuse(f"{name} cannot be this: {error}.", suggest(node.text, choices) if choices else "Mend the value.")


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def _alternative(node: Located, union: Any, name: str) -> Any:
    """The member of a union that a node is meant as, where that can be told by its shape or its `type`."""
    members = [member for member in get_args(union) if member is not NoneType]
    if len(members) == 1:
        return members[0]
    if all(_is_struct(member) for member in members):
        tags = {member.__struct_config__.tag: member for member in members}
        tag = node.at("type").text
        return tags.get(tag) or node.at("type").refuse(f"{name} has no known 'type'.", suggest(tag, tags))
    shaped = (member for member in members if _is_struct(member) or get_origin(member) is dict)
    if isinstance(node.value, dict):
        return next(shaped, union)
    return next((member for member in members if get_origin(member) is list), union)


def _struct(node: Located, mapping: dict[str, Located], kind: Any, name: str) -> Struct:
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    values: dict[str, Any] = {}
    for key, item in mapping.items():
        if key == kind.__struct_config__.tag_field:
            if item.text != kind.__struct_config__.tag:
                item.refuse(f"{name} has no known '{key}'.", suggest(item.text, [kind.__struct_config__.tag]))
        elif key in fields:
            values[fields[key].name] = build(item, fields[key].type, f"'{key}'")
        else:
            item.refuse(f"'{key}' is not a key of {name}.", suggest(key, fields))
    for key, field in fields.items():
        if field.required and field.name not in values:
            node.refuse(f"{name} lacks '{key}'.", "Add it.")
    try:
        return kind(**values)
    except ValueError as error:  # From a `__post_init__`, which checks what types cannot say.
        node.refuse(f"{name} is wrong: {error}.", "Mend it.")
