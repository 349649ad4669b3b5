"""Keeps a store and a task database with each other.

A standby with a store of its own would take over jobs without their files. A second database on one store would
collect all that the first one uses. So the store carries a mark, which its database knows.
"""

import asyncio
import secrets

from sqlalchemy import Connection, inspect, select

from ...model.failure import Fault
from ...storage.store import PAIRING_FILE, Store
from . import tables
from .connection import Database

_OURS = tables.settings.c.name == "store"


async def check(database: Database, store: Store) -> bool:
    """False if the two are not paired yet, but may be."""
    mark = await asyncio.to_thread(store.pairing_id)
    known, has_files = await database.read(_known)
    if mark and mark != known:
        remedy = f"Check --database and --storage. To give up its files, remove {store}/{PAIRING_FILE}."
        raise Fault("wrong-store", f"The store {store} belongs to another task database.", remedy)
    if not mark and has_files:
        remedy = f"Name the right one with --storage. To go on without them, write {known} into {store}/{PAIRING_FILE}."
        raise Fault("wrong-store", f"The task database has its files in another store than {store}.", remedy)
    return bool(mark)


async def bind(database: Database, store: Store) -> None:
    if not await check(database, store):
        await database.write(_record, mark := secrets.token_hex(8))
        await asyncio.to_thread(store.set_pairing_id, mark)


def _known(connection: Connection) -> tuple[str | None, bool]:
    if not inspect(connection).has_table(tables.settings.name):
        return None, False
    known = connection.scalar(select(tables.settings.c.value).where(_OURS))
    return known, bool(known and connection.scalar(select(tables.file_uses.c.owner).limit(1)))


def _record(connection: Connection, mark: str) -> None:
    connection.execute(tables.settings.delete().where(_OURS))
    connection.execute(tables.settings.insert().values(name="store", value=mark))
