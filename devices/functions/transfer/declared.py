"""The sources and targets of the topology, each opened on first use and kept, with its connections."""

from functools import cache
from pathlib import Path
from typing import Any, cast

import msgspec

from ....model.failure import Fault
from ....model.function import Work
from ....model.sources import IfExists, Source, Target
from ....storage import connectors
from ....storage.connectors.connector import Refused, SourceConnector, TargetConnector
from ....topology.reader import expand_variables


def source(name: str, work: Work) -> SourceConnector:
    return _reader(_declaration(work.settings["sources"], name))


def target(name: str, work: Work) -> tuple[TargetConnector, IfExists]:
    return _writer(_declaration(work.settings["targets"], name))


def _declaration(declared: dict[str, Any], name: str) -> bytes:
    if name not in declared:
        raise Refused("the topology of the transfer device's host does not declare it")
    return msgspec.json.encode(declared[name])


@cache
def _reader(declaration: bytes) -> SourceConnector:
    return connectors.open_source(_read(declaration, Source))


@cache
def _writer(declaration: bytes) -> tuple[TargetConnector, IfExists]:
    target = _read(declaration, Target)
    return connectors.open_target(target), target.if_exists


def _read(declaration: bytes, shape: Any) -> Any:
    try:
        filled = _expanded(msgspec.json.decode(declaration))
        return msgspec.convert(filled, shape, dec_hook=lambda _, text: Path(text))
    except (Fault, msgspec.ValidationError) as error:
        raise Refused(error) from None


def _expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in cast(dict[str, Any], value).items()}
    if isinstance(value, list):
        return [_expanded(item) for item in cast(list[Any], value)]
    return expand_variables(value) if isinstance(value, str) else value
