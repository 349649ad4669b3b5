"""Reads the values that users send as the types that the code declares, and explains mistakes in plain sentences.

msgspec does the checking. Its own error text is written for programmers, so the messages here are made from the type
instead. A type with `Meta(pattern=…)` needs a `description` that says what is allowed. Messages use the
`title` of a type, if it has one, instead of the path to the value: "Window 1: '25:00' is not a time."
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, ValidationError
from msgspec.structs import FieldInfo, fields

from .failure import Fault, abridged, suggest

T = TypeVar("T")

_BOOLEAN_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_TYPE_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_BOUNDS = {"ge": "at least", "gt": "more than", "min_length": "at least", "le": "at most", "max_length": "at most"}
_MAX_QUOTED_LENGTH = 200


def read_choice(name: str, text: str, choices: Iterable[T]) -> T:
    """Returns the choice that a text names, in any letter case."""
    by_text = {str(choice).lower(): choice for choice in choices}
    if text.lower() not in by_text:
        raise Fault("bad-parameter", f"'{name}' cannot be '{text}'.", suggest(text, by_text))
    return by_text[text.lower()]


def read_text(name: str, text: str, kind: Any) -> Any:
    """Returns the value of type `kind` that a text stands for."""
    bare, problem = split_type(kind)[0], f"'{name}' cannot be '{text}'."
    if get_origin(bare) is Literal:
        return read_choice(name, text, get_args(bare))
    if bare is bool:
        text = _BOOLEAN_WORDS.get(text.lower(), text)
    try:
        value = msgspec.convert(text, kind, strict=False)
    except ValidationError:
        raise Fault("bad-parameter", problem, _what_to_give(kind, text)) from None
    if isinstance(value, int | float) and not abs(value) < 2**63:  # Databases cannot store these, nor NaN.
        raise Fault("bad-parameter", problem, "Give a smaller, finite number.")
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
    is_text = split_type(field.type)[0] is str  # Spaces may be part of a key or a name.
    return read_text(name, text if is_text else text.strip(), field.type)


def _explain(data: Any, kind: Any, error: ValidationError, strict: bool, where: str) -> tuple[str, str]:
    """Finds the innermost value that does not fit its type, and returns a message and a remedy for it."""
    bare = split_type(kind)[0]
    for step, item, item_kind in _children(data, bare):
        try:
            msgspec.convert(item, item_kind, strict=strict)
        except ValidationError as item_error:
            if isinstance(data, list) and (title := _setting(item_kind, "title")):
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
    if title := _setting(kind, "title"):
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


def _setting(kind: Any, name: str) -> Any:
    """Returns the value of one argument of the type's `Meta`, or None."""
    return next((value for meta in split_type(kind)[1] if (value := getattr(meta, name)) is not None), None)


def _what_to_give(kind: Any, given: object) -> str:
    """Returns a sentence that says which values the type allows."""
    bare, setting = split_type(kind)[0], partial(_setting, kind)
    if choices := choices_of(kind):
        return f"Choose from: {', '.join(map(str, choices))}."
    is_list, longest = get_origin(bare) in (list, tuple), setting("max_length")
    too_long = longest and len(str(given)) > longest
    if setting("pattern") and isinstance(given, str) and not too_long:
        return setting("description") or "Check its spelling."
    unit = " characters" if bare is str else ""
    bounds = [f"{words} {bound:,.15g}{unit}" for name, words in _BOUNDS.items() if (bound := setting(name)) is not None]
    what = "a list" if is_list else _TYPE_NAMES.get(bare, "an object with keys and values")
    return (
        f"Give {what} {'whose length is' if is_list else 'of'} {' and '.join(bounds)}." if bounds else f"Give {what}."
    )
