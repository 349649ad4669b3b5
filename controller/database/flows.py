"""Queries on the flow definitions that jobs are pinned to."""

import msgspec
from sqlalchemy import Connection, select

from ...devices.duty import ItemGuard
from ...model.flow import Flow
from .rows import insert_missing, to_json
from .tables import flows


def save(connection: Connection, definitions: dict[str, Flow]) -> None:
    insert_missing(connection, flows, [{"id": key, "definition": to_json(flow)} for key, flow in definitions.items()])


def load(connection: Connection) -> dict[str, Flow]:
    """Returns every definition that can be decoded. One that cannot fails only the jobs that are pinned to it."""
    found: dict[str, Flow] = {}
    for row in connection.execute(select(flows)):
        with ItemGuard("backlog", definition=row.id):
            found[row.id] = msgspec.json.decode(row.definition, type=Flow)
    return found
