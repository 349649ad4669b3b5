"""Reads YAML files into one tree of nodes, each of which knows its file and line."""

import os
import re
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import yaml

from ..model.failure import Fault

DEFAULT = Path(__file__).with_name("default.yaml")
VARIABLE = re.compile(r"\$\{(\w+)\}")

_MAX_DEPTH = 100
_MAX_NODES = 100_000


@dataclass(frozen=True)
class YamlNode:
    value: "dict[str, YamlNode] | list[YamlNode] | str | float | bool | None"
    file: Path
    line: int
    text: str = ""
    """A scalar as it was typed. Where text is expected, `007` and `1.10` must not be read as numbers."""

    def refuse(self, problem: str, remedy: str) -> NoReturn:
        """Raises a `Fault` that names this node's file and line."""
        raise Fault("bad-topology", f"{self.file}:{self.line}: {problem}", remedy)

    @contextmanager
    def locate_faults(self) -> Generator[None]:
        """Reports any `Fault` from the block as a mistake in this node."""
        try:
            yield
        except Fault as fault:
            self.refuse(fault.failure.message, fault.failure.remedy)

    def at(self, *steps: str | int) -> "YamlNode":
        """Returns the node at a path below this one. If there is none, returns the last node on the way there."""
        match self.value, steps:
            case dict() as mapping, (str() as key, *rest) if key in mapping:
                return mapping[key].at(*rest)
            case _, (int() as index, *rest):
                return self.items()[index].at(*rest)
            case _:
                return self

    def items(self) -> "list[YamlNode]":
        """Returns the items of a list. A single value counts as a list of one."""
        return self.value if isinstance(self.value, list) else [self]

    def scalar(self, name: str) -> str:
        """Returns the text of a single value. `name` is what an error message calls it."""
        if isinstance(self.value, dict | list):
            self.refuse(
                f"{sentence_case(name)} must be a single value.", "Write it as one word, number or quoted text."
            )
        return self.text

    def plain(self) -> Any:
        """Returns the value as ordinary dicts, lists and scalars."""
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def read(file: Path, extended_by: tuple[Path, ...] = ()) -> YamlNode:
    """Reads a file, and merges it over the files that it `extends`."""
    top = _parse(file)
    if not isinstance(top.value, dict):
        top.refuse("A topology must be a mapping.", "Begin with 'extends: default', 'devices:' or 'flows:'.")
    for heading in "devices", "flows":
        # A heading whose entries are all commented out is null, but that should not remove every device or flow.
        if top.at(heading).value is None:
            del top.value[heading]
    merged = YamlNode({}, file, 1)
    if extends := top.value.pop("extends", None):
        for base in extends.items():
            path = DEFAULT if base.text == "default" else path_in(base)
            if path in extended_by or not os.path.isfile(path):  # noqa: PTH113 (is_file raises for a long name)
                base.refuse(f"Cannot extend '{base.text}'.", "Name 'default', or another file beside this one.")
            merged = _merge(merged, read(path, (*extended_by, path)))
    return _merge(merged, top)


def expand_variables(text: str) -> str:
    """Fills in each `${NAME}`. Call this where the value is used, so that other hosts need not have a secret."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise Fault("bad-topology", f"The topology uses {match[0]}, which is not set.", f"Set {match[1]}.")
        return os.environ[match[1]]

    return VARIABLE.sub(look_up, text)


def path_in(node: YamlNode) -> Path:
    """Returns the node's value as an absolute path.

    Variables that are set are filled in now, because they may make the path absolute. Any others are an error later, in
    `expand_variables`.
    """
    text = VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), node.scalar("A path"))
    try:
        return (node.file.parent / Path(text).expanduser()).resolve()
    except (OSError, RuntimeError, ValueError):
        node.refuse(f"'{node.text}' is not a path.", "Check it for an unknown ~user, or for links that form a loop.")


def _parse(file: Path) -> YamlNode:
    start = YamlNode({}, file, 1)
    try:
        node: Any = yaml.compose(file.read_bytes(), yaml.CSafeLoader)  # pyright: ignore[reportUnknownMemberType]
    except OSError as error:
        raise Fault(
            "bad-topology", f"Cannot read {file}: {error.strerror}.", "Give the path of a topology file."
        ) from None
    except yaml.MarkedYAMLError as error:
        position = YamlNode(None, file, error.problem_mark.line + 1 if error.problem_mark else 1)
        problem = ", ".join(filter(None, (error.context, error.problem)))
        remedy = "Quote a value that has ': ', '#' or '{' in it, and indent with spaces."
        position.refuse(f"This is not valid YAML: {problem}.", remedy)
    except yaml.YAMLError:
        start.refuse("The file has bytes or characters that YAML does not allow.", "Save the file as UTF-8.")
    return _NodeBuilder(file).build(node, line=1, depth=0) if node else start


class _NodeBuilder:
    """Converts PyYAML's nodes into `YamlNode`s. Aliases are expanded, so the depth and number of nodes are limited."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._count = 0

    def build(self, node: Any, line: int, depth: int) -> YamlNode:
        self._count += 1
        if depth > _MAX_DEPTH or self._count > _MAX_NODES:
            problem = f"The file has more than {_MAX_DEPTH} levels or {_MAX_NODES:,} values."
            YamlNode(None, self._file, line).refuse(problem, "Look for an alias that refers to itself, or to aliases.")
        if isinstance(node, yaml.SequenceNode):
            items = [self.build(item, item.start_mark.line + 1, depth + 1) for item in node.value]
            return YamlNode(items, self._file, line)
        if isinstance(node, yaml.MappingNode):
            return YamlNode(self._mapping(node.value, depth + 1), self._file, line)
        return YamlNode(_parse_scalar(node), self._file, line, node.value)

    def _mapping(self, pairs: Any, depth: int) -> dict[str, YamlNode]:
        mapping: dict[str, YamlNode] = {}
        for key, value in pairs:
            line = key.start_mark.line + 1
            name, item = self.build(key, line, depth).scalar("A key"), self.build(value, line, depth)
            if first := mapping.get(name):
                item.refuse(f"The key '{name}' appears twice, first on line {first.line}.", "Remove one of them.")
            mapping[name] = item
        for inherited in mapping.pop("<<").items() if "<<" in mapping else ():
            if not isinstance(inherited.value, dict):
                inherited.refuse("'<<' can merge only mappings.", "Write it like '<<: *name'.")
            mapping = inherited.value | mapping
        return mapping


def _parse_scalar(node: Any) -> str | float | bool | None:
    """Reads numbers and booleans by JSON's rules, so that `20:00` stays a time and `no` stays a word."""
    text: str = node.value
    if node.style:  # Quoted, or a block.
        return text
    if text.lower() in ("", "~", "null"):
        return None
    try:
        return msgspec.json.decode(text.lower(), type=int | float | bool)
    except msgspec.DecodeError:
        return text


def _merge(base: YamlNode | None, over: YamlNode) -> YamlNode:
    if not isinstance(over.value, dict):
        return over
    merged = dict(base.value) if base and isinstance(base.value, dict) else {}
    for key, item in over.value.items():
        if item.value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge(merged.get(key), item)
    return YamlNode(merged, over.file, over.line)
