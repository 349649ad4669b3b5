"""Queries on the values that belong to the whole cluster."""

from sqlalchemy import Connection, select

from .rows import insert_missing
from .tables import settings


def get_or_create(connection: Connection, name: str, default: str) -> str:
    """Returns the value of a setting. If it has none yet, the default becomes its value."""
    insert_missing(connection, settings, [{"name": name, "value": default}])
    return connection.execute(select(settings.c.value).where(settings.c.name == name)).scalar_one()
