"""The sources and targets of the topology, each opened on first use and kept, with its connections."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from ....model.failure import Fault, suggest
from ....model.function import Work
from ....model.sources import Source, Target
from .places import Reader, Writer


def source(name: str, work: Work) -> Reader:
    return _open("source", _declaration("source", name, work))


def target(name: str, work: Work) -> tuple[Writer, Target]:
    declaration = _declaration("target", name, work)
    return _open("target", declaration), _decode("target", declaration)


def _declaration(kind: str, name: str, work: Work) -> bytes:
    declared = work.settings[f"{kind}s"]
    if name not in declared:
        raise Fault(f"unknown-{kind}", f"This device knows no {kind} '{name}'.", suggest(name, declared), "system")
    return msgspec.json.encode(declared[name])


def _decode(kind: str, declaration: bytes) -> Any:
    try:
        shape = Source if kind == "source" else Target
        return msgspec.json.decode(declaration, type=shape, dec_hook=lambda _, text: Path(text))
    except msgspec.ValidationError as error:  # Only now are its variables filled in.
        raise Fault("bad-topology", f"The {kind} is wrong: {error}.", "Mend its variables.", "system") from None


@cache
def _open(kind: str, declaration: bytes) -> Any:
    """Each type has a module of its name, so that an engine loads only the libraries that it needs."""
    place = _decode(kind, declaration)
    module = import_module(f".{place.__struct_config__.tag}", __package__)
    return module.Reader(place) if kind == "source" else module.Writer(place)
