"""YAML files into one tree of plain values, in which every value remembers its file and line."""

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

_DEEPEST = 100
_MOST_VALUES = 100_000


@dataclass(frozen=True)
class YamlNode:
    value: "dict[str, YamlNode] | list[YamlNode] | str | float | bool | None"
    file: Path
    line: int
    text: str = ""
    """A scalar as it was typed: `007` and `1.10` are not the numbers that they look like, where text is wanted."""

    def refuse(self, problem: str, remedy: str) -> NoReturn:
        raise Fault("bad-topology", f"{self.file}:{self.line}: {problem}", remedy)

    @contextmanager
    def blamed(self) -> Generator[None]:
        """Report a fault of the block as a mistake in this value."""
        try:
            yield
        except Fault as fault:
            self.refuse(fault.failure.message, fault.failure.remedy)

    def at(self, *steps: str | int) -> "YamlNode":
        """What stands at a path below, or else the nearest thing above it."""
        match self.value, steps:
            case dict() as mapping, (str() as key, *rest) if key in mapping:
                return mapping[key].at(*rest)
            case _, (int() as index, *rest):
                return self.items()[index].at(*rest)
            case _:
                return self

    def items(self) -> "list[YamlNode]":
        """One value may stand where a list is wanted."""
        return self.value if isinstance(self.value, list) else [self]

    def scalar(self, name: str) -> str:
        if isinstance(self.value, dict | list):
            self.refuse(f"{name} must be a single value.", "Write it as one word, number or quoted text.")
        return self.text

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value


def read(file: Path, extended_by: tuple[Path, ...] = ()) -> YamlNode:
    """A file, merged over those that it `extends`."""
    top = _parse(file)
    if not isinstance(top.value, dict):
        top.refuse("A topology is a mapping.", "Begin with 'extends: default', 'devices:' or 'flows:'.")
    for heading in "devices", "flows":
        # With all below it commented out it is null, but nobody means to remove every device or flow.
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
    """Fill in `${NAME}`. Done where the value is used, so that only the host that needs a secret has to have it."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise Fault("bad-topology", f"The topology uses {match[0]}, which is not set.", f"Set {match[1]}.")
        return os.environ[match[1]]

    return VARIABLE.sub(look_up, text)


def path_in(node: YamlNode) -> Path:
    """Variables that are set are filled in now, since they may make it absolute. `expand` refuses any others."""
    text = VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), node.scalar("A path"))
    try:
        return (node.file.parent / Path(text).expanduser()).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        node.refuse(f"'{node.text}' is not a path: {str(error).rstrip('.')}.", "Name a file or folder.")


def _parse(file: Path) -> YamlNode:
    start = YamlNode({}, file, 1)
    try:
        node: Any = yaml.compose(file.read_bytes(), yaml.CSafeLoader)  # pyright: ignore[reportUnknownMemberType]
    except OSError as error:
        raise Fault("bad-topology", f"{file}: {error.strerror}.", "Name a topology file.") from None
    except yaml.MarkedYAMLError as error:
        place = YamlNode(None, file, error.problem_mark.line + 1 if error.problem_mark else 1)
        problem = ", ".join(filter(None, (error.context, error.problem)))
        place.refuse(f"Not YAML: {problem}.", "Quote a value that has ': ', '#' or '{' in it, and indent with spaces.")
    except yaml.YAMLError as error:
        start.refuse(f"Not YAML: {str(error).splitlines()[0]}.", "Save the file as UTF-8.")
    return _Locator(file).locate(node, line=1, depth=0) if node else start


class _Locator:
    """Turns PyYAML's nodes into located values. An alias is written out, so their depth and number are limited."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._count = 0

    def locate(self, node: Any, line: int, depth: int) -> YamlNode:
        self._count += 1
        if depth > _DEEPEST or self._count > _MOST_VALUES:
            problem = f"This is past the limits of {_DEEPEST} levels and {_MOST_VALUES:,} values."
            YamlNode(None, self._file, line).refuse(problem, "Look for an alias that refers to itself, or to aliases.")
        if isinstance(node, yaml.SequenceNode):
            items = [self.locate(item, item.start_mark.line + 1, depth + 1) for item in node.value]
            return YamlNode(items, self._file, line)
        if isinstance(node, yaml.MappingNode):
            return YamlNode(self._mapping(node.value, depth + 1), self._file, line)
        return YamlNode(_scalar(node), self._file, line, node.value)

    def _mapping(self, pairs: Any, depth: int) -> dict[str, YamlNode]:
        mapping: dict[str, YamlNode] = {}
        for key, value in pairs:
            line = key.start_mark.line + 1
            name, item = self.locate(key, line, depth).scalar("A key"), self.locate(value, line, depth)
            if first := mapping.get(name):
                item.refuse(f"The key '{name}' stands twice, first on line {first.line}.", "Remove one of them.")
            mapping[name] = item
        for inherited in mapping.pop("<<").items() if "<<" in mapping else ():
            if not isinstance(inherited.value, dict):
                inherited.refuse("'<<' merges only mappings.", "Write it like '<<: *name'.")
            mapping = inherited.value | mapping
        return mapping


def _scalar(node: Any) -> str | float | bool | None:
    """Numbers and truth values are JSON's, so that `20:00` stays a time and `no` a word."""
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
