"""Reads the values that users send as the types that the code declares, and explains mistakes in plain sentences.

msgspec does the checking. Its own error text is written for programmers, so the messages here are made from the type
instead. A type with `Meta(pattern=…)` needs a `description` that says what is allowed. If a type has a `title`,
messages use it in place of the path to the value: "Window 1: '25:00' is not a time."
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from math import inf
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, ValidationError
from msgspec.structs import FieldInfo, fields

from .failure import Fault, abridged, suggest

T = TypeVar("T")

_BOOLEAN_WORDS = {"yes": True, "on": True, "no": False, "off": False}
_TYPE_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_RANGE_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most", "lt": "less than"}
_BOUNDS = _RANGE_BOUNDS | {"min_length": "at least", "max_length": "at most"}
_MAX_QUOTED_LENGTH = 200


def read_choice(name: str, text: str, choices: Iterable[T]) -> T:
    """Returns the choice that a text names, in any letter case."""
    by_text = {str(choice).lower(): choice for choice in choices}
    if text.lower() not in by_text:
        raise Fault("bad-parameter", f"'{name}' cannot be '{text}'.", suggest(text, by_text))
    return by_text[text.lower()]


def read_text(name: str, text: str, kind: Any) -> Any:
    """Returns the value of type `kind` that a text stands for."""
    try:
        value = msgspec.convert(text, kind, strict=False)
    except ValidationError:
        if choices := choices_of(kind):
            return read_choice(name, text, choices)
        if split_type(kind)[0] is bool and text.lower() in _BOOLEAN_WORDS:
            return _BOOLEAN_WORDS[text.lower()]
        raise Fault("bad-parameter", f"'{name}' cannot be '{text}'.", _what_to_give(kind, text)) from None
    if isinstance(value, int | float) and not abs(value) < 2**63:  # Databases cannot store these, nor NaN.
        raise Fault("bad-parameter", f"'{name}' cannot be '{text}'.", "Give a smaller, finite number.")
    return value


def read_pairs(
    pairs: Iterable[tuple[str, str]], known: Mapping[str, T], read: Callable[[T, str, str], Any], owner: str
) -> dict[str, Any]:
    """Reads named texts with `read(known[name], name, text)`, which returns None if the text counts as absent.

    Names may differ in letter case and in `-` or `_`. An unknown name is an error, so that a typo is noticed.
    """
    values: dict[str, Any] = {}
    for typed, text in pairs:
        name = typed if typed in known else {normal_name(each): each for each in known}.get(normal_name(typed))
        if name is None:
            remedy = suggest(normal_name(typed), known)
            raise Fault("unknown-parameter", f"{owner} has no parameter '{typed}'.", remedy)
        value = read(known[name], name, text)
        if value is not None and values.setdefault(name, value) != value:
            raise Fault("bad-parameter", f"'{name}' is given twice, with different values.", "Give it once.")
    return values


def read_query(pairs: Iterable[tuple[str, str]], kind: type[T]) -> T:
    """Reads the pairs of a URL's query into a struct. An empty value counts as absent."""
    values = read_pairs((pair for pair in pairs if pair[1]), fields_by_key(kind), _read_query_value, "This request")
    return convert(values, kind, "bad-parameter")


def decode_json(body: bytes, kind: type[T]) -> T:
    """Reads the JSON body of a request."""
    try:
        data = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise Fault("bad-request", "The request's body is not valid JSON.", "Send JSON, encoded in UTF-8.") from None
    return convert(data, kind, "bad-request")


def convert(data: object, kind: type[T], code: str, strict: bool = True) -> T:
    """Converts parsed JSON or TOML to `kind`. If it does not fit, raises a `Fault` with this code.

    Unless it is `strict`, text is accepted for a number or a boolean.
    """
    try:
        return msgspec.convert(data, kind, strict=strict)
    except ValidationError as error:
        raise Fault(code, *_explain(data, kind, error, strict, where="")) from None


def normal_name(typed: str) -> str:
    """Returns the standard spelling of a parameter's name."""
    return typed.strip().lower().replace("_", "-")


def split_type(kind: Any) -> tuple[Any, list[Meta]]:
    """Returns a type without `Annotated` and `| None`, and its annotations."""
    origin, arguments = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(arguments) == 1):
        bare, metas = split_type(arguments[0])
        return bare, metas + [each for each in arguments[1:] if isinstance(each, Meta)]
    return kind, []


def meta_value(kind: Any, name: str) -> Any:
    """Returns the value of one argument of the type's `Meta`, or None."""
    return next((value for meta in split_type(kind)[1] if (value := getattr(meta, name)) is not None), None)


def choices_of(kind: Any) -> tuple[Any, ...]:
    """Returns the values that a `Literal` type allows, or nothing for any other type."""
    bare = split_type(kind)[0]
    return get_args(bare) if get_origin(bare) is Literal else ()


@cache
def fields_by_key(kind: Any) -> dict[str, FieldInfo]:
    """Returns a struct's fields by the names that users write."""
    return {field.encode_name: field for field in fields(kind)}


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def _read_query_value(field: FieldInfo, name: str, text: str) -> Any:
    if choices := choices_of(field.type):
        return read_choice(name, text.strip(), choices)
    is_text = split_type(field.type)[0] is str  # Spaces may be part of a key or a name.
    return read_text(name, text if is_text else text.strip(), field.type)


def _explain(data: Any, kind: Any, error: ValidationError, strict: bool, where: str) -> tuple[str, str]:
    """Finds the innermost value that does not fit its type, and returns a message and a remedy for it."""
    bare = split_type(kind)[0]
    for step, item, item_kind in _children(data, bare):
        try:
            msgspec.convert(item, item_kind, strict=strict)
        except ValidationError as item_error:
            if isinstance(data, list) and (title := meta_value(item_kind, "title")):
                message, remedy = _explain(item, item_kind, item_error, strict, where="")
                return f"{step.replace('item', title)}: {message}", remedy
            return _explain(item, item_kind, item_error, strict, f"{step} of {where}" if where else step)
    if is_struct(bare) and isinstance(data, dict):
        known, within = fields_by_key(bare), f" in {where}" if where else ""
        for key in cast(dict[str, Any], data):
            if key not in known and bare.__struct_config__.forbid_unknown_fields:
                return f"There is no key '{key}'{within}.", suggest(key, known)
        for key, field in known.items():
            if field.required and key not in data:
                return f"'{key}' is missing{within}.", "Add it."
        return str(error.__cause__), ""  # The struct's `__post_init__` raised a `ValueError`.
    shown = f"'{data}'" if isinstance(data, str) else msgspec.json.encode(data).decode()
    shown, remedy = abridged(shown, _MAX_QUOTED_LENGTH), _what_to_give(kind, data)
    if title := meta_value(kind, "title"):
        return f"{shown} is not a {title.lower()}.", remedy
    subject = where[0].upper() + where[1:] if where else "The content"
    return f"{subject} cannot be {shown}.", remedy


def _children(data: Any, bare: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yields the name, value and type of each field of a struct or item of a list."""
    if is_struct(bare) and isinstance(data, dict):
        values = cast(dict[str, Any], data)
        yield from ((f"'{key}'", values[key], each.type) for key, each in fields_by_key(bare).items() if key in values)
    elif get_origin(bare) in (list, tuple) and isinstance(data, list):
        yield from ((f"item {n}", item, get_args(bare)[0]) for n, item in enumerate(cast(list[Any], data), 1))


def _what_to_give(kind: Any, given: object) -> str:
    """Returns a sentence that says which values the type allows. Its numbers are written as users must type them."""
    if choices := choices_of(kind):
        return f"Choose from: {', '.join(map(str, choices))}."
    if meta_value(kind, "pattern") and len(str(given)) <= (meta_value(kind, "max_length") or inf):
        return meta_value(kind, "description") or "Check its spelling."
    bare = split_type(kind)[0]
    limits = ((words, meta_value(kind, name)) for name, words in _BOUNDS.items())
    bounds = " and ".join(f"{words} {bound}".removesuffix(".0") for words, bound in limits if bound is not None)
    if get_origin(bare) in (list, tuple):
        return f"Give a list whose length is {bounds}." if bounds else "Give a list."
    what, unit = _TYPE_NAMES.get(bare, "an object with keys and values"), " characters" if bare is str else ""
    advice = " Write a decimal point, not a comma." if bare is float and isinstance(given, str) and "," in given else ""
    return (f"Give {what} of {bounds}{unit}." if bounds else f"Give {what}.") + advice
