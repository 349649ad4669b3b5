"""YAML files into one tree of plain values, in which every value remembers its file and line."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import yaml

from ..model.failure import Fault

DEFAULT = Path(__file__).with_name("default.yaml")
VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Located:
    value: "dict[str, Located] | list[Located] | str | float | bool | None"
    file: Path
    line: int
    text: str = ""
    """A scalar as it was typed: `007` and `1.10` are not the numbers that they look like, where text is wanted."""

    def refuse(self, problem: str, remedy: str) -> NoReturn:
        raise Fault("bad-topology", f"{self.file}:{self.line}: {problem}", remedy)

    def at(self, *steps: str | int) -> "Located":
        """What stands at a path below, or else the nearest thing above it."""
        match self.value, steps:
            case dict() as mapping, (str() as key, *rest) if key in mapping:
                return mapping[key].at(*rest)
            case list() as items, (int() as index, *rest):
                return items[index].at(*rest)
            case _:
                return self

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value


def read(file: Path, within: tuple[Path, ...] = ()) -> Located:
    """A file, merged over those that it `extends`."""
    try:
        node: Any = yaml.compose(file.read_bytes(), yaml.CSafeLoader)  # pyright: ignore[reportUnknownMemberType]
    except OSError as error:
        raise Fault("bad-topology", f"{file}: {error.strerror}.", "Name a topology file.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        Located(None, file, line).refuse(f"Not YAML: {error.problem}.", "Check quotes, and indent with spaces.")
    except yaml.YAMLError as error:
        Located(None, file, 1).refuse(f"Not YAML: {str(error).splitlines()[0]}.", "Save the file as UTF-8.")
    top = _locate(node, file, 1) if node else Located({}, file, 1)
    if not isinstance(top.value, dict):
        top.refuse("A topology is a mapping.", "Begin with 'extends: default', 'devices:' or 'flows:'.")
    merged = Located({}, file, 1)
    if extends := top.value.pop("extends", None):
        for base in extends.value if isinstance(extends.value, list) else [extends]:
            path = DEFAULT if base.text == "default" else (file.parent / base.text).resolve()
            if path in within or not path.is_file():
                base.refuse(f"Cannot extend '{base.text}'.", "Name 'default', or another file beside this one.")
            merged = _merge(merged, read(path, (*within, path)))
    return _merge(merged, top)


def expand(text: str) -> str:
    """Fill in `${NAME}`. Done where the value is used, so that only the host that needs a secret has to have it."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise Fault("bad-topology", f"The topology uses {match[0]}, which is not set.", f"Set {match[1]}.")
        return os.environ[match[1]]

    return VARIABLE.sub(look_up, text)


def _locate(node: Any, file: Path, line: int, depth: int = 0) -> Located:
    if depth > 100:
        Located(None, file, line).refuse("This nests without end.", "Remove the alias that refers to itself.")
    if isinstance(node, yaml.SequenceNode):
        return Located([_locate(item, file, item.start_mark.line + 1, depth + 1) for item in node.value], file, line)
    if not isinstance(node, yaml.MappingNode):
        return Located(_scalar(node), file, line, node.value)
    mapping: dict[str, Located] = {}
    for key, value in node.value:
        name, item = str(key.value), _locate(value, file, key.start_mark.line + 1, depth + 1)
        if name in mapping:
            item.refuse(f"The key '{name}' stands twice, first on line {mapping[name].line}.", "Remove one of them.")
        mapping[name] = item
    if (inherited := mapping.get("<<")) and isinstance(inherited.value, dict):
        mapping = {name: item for name, item in (inherited.value | mapping).items() if name != "<<"}
    return Located(mapping, file, line)


def _scalar(node: Any) -> str | float | bool | None:
    """Numbers and truth values are JSON's, so that `20:00` stays a time and `no` a word."""
    text: str = node.value
    if node.style:
        return text
    if text.lower() in ("", "~", "null"):
        return None
    try:
        return msgspec.json.decode(text.lower(), type=int | float | bool)
    except msgspec.DecodeError:
        return text


def _merge(base: Located | None, over: Located) -> Located:
    if not isinstance(over.value, dict):
        return over
    merged = dict(base.value) if base and isinstance(base.value, dict) else {}
    for key, item in over.value.items():
        if item.value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge(merged.get(key), item)
    return Located(merged, over.file, over.line)
