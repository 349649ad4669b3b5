"""Values that belong to the whole cluster."""

from sqlalchemy import Connection, select

from ...model.flow import Flow
from . import bulk
from .tables import flows, settings


def first_value(connection: Connection, name: str, proposal: str) -> str:
    """The value of a setting, which is the proposal if it had none."""
    bulk.insert(connection, settings, [(name, proposal)])
    return connection.execute(select(settings.c.value).where(settings.c.name == name)).scalar_one()


def pin(connection: Connection, definitions: dict[str, Flow]) -> None:
    bulk.insert(connection, flows, [(key, bulk.to_json(flow)) for key, flow in definitions.items()])
