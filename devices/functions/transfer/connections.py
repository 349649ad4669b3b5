"""Opens the connector of a declared source or target on first use, and keeps it so that its connections are reused."""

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


def source_connector(name: str, work: Work) -> SourceConnector:
    return _open_source(_declaration(work.settings["sources"], name))


def target_connector(name: str, work: Work) -> tuple[TargetConnector, IfExists]:
    return _open_target(_declaration(work.settings["targets"], name))


def _declaration(declared: dict[str, Any], name: str) -> bytes:
    """Returns the declaration as JSON, which can be the key of a cache."""
    if name not in declared:
        raise Refused("the topology of the transfer device's host does not declare it")
    return msgspec.json.encode(declared[name])


@cache
def _open_source(declaration: bytes) -> SourceConnector:
    return connectors.open_source(_parse(declaration, Source))


@cache
def _open_target(declaration: bytes) -> tuple[TargetConnector, IfExists]:
    target = _parse(declaration, Target)
    return connectors.open_target(target), target.if_exists


def _parse(declaration: bytes, settings_type: Any) -> Any:
    try:
        expanded = _expand_all(msgspec.json.decode(declaration))
        return msgspec.convert(expanded, settings_type, dec_hook=lambda _, text: Path(text))
    except (Fault, msgspec.ValidationError) as error:
        raise Refused(error) from None


def _expand_all(value: Any) -> Any:
    """Fills in the environment variables in every text of a JSON value."""
    if isinstance(value, dict):
        return {key: _expand_all(item) for key, item in cast(dict[str, Any], value).items()}
    if isinstance(value, list):
        return [_expand_all(item) for item in cast(list[Any], value)]
    return expand_variables(value) if isinstance(value, str) else value
