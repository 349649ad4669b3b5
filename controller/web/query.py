"""Reads a query string into a struct, as leniently as a command's parameters are read."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec

from ...model.failure import Fault, suggest

T = TypeVar("T")


def read_query(pairs: Iterable[tuple[str, str]], kind: type[T]) -> T:
    """An unknown name is refused, so that a typo does not go unnoticed. An empty value is the same as none."""
    fields = _fields(kind)
    values: dict[str, Any] = {}
    for spelled, text in pairs:
        if not text:
            continue
        name = spelled.strip().lower().replace("-", "_")
        if name not in fields:
            raise Fault("unknown-parameter", f"There is no query parameter '{spelled}'.", suggest(name, fields))
        value = _read_value(name, text, fields[name])
        if values.setdefault(name, value) != value:
            raise Fault("bad-parameter", f"'{name}' is given twice, with different values.", "Give it once.")
    return msgspec.convert(values, kind)


def _read_value(name: str, text: str, kind: Any) -> Any:
    bare = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    if bare is not str:  # Spaces may be part of a key or a name.
        text = text.strip()
    if choices := {str(choice): choice for choice in _choices(kind)}:
        if text.lower() not in choices:
            raise Fault("bad-parameter", f"'{name}' cannot be '{text}'.", f"Choose from: {', '.join(choices)}.")
        return choices[text.lower()]
    try:
        return msgspec.convert(text, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Fault("bad-parameter", f"'{name}' cannot be '{text}': {error}.", "See /openapi.json.") from None


@cache
def _fields(kind: Any) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(kind)}


def _choices(kind: Any) -> list[Any]:
    """The values of a `Literal`, also of one that is optional or annotated."""
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [choice for inner in get_args(kind) for choice in _choices(inner)]
