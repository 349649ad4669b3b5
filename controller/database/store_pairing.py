"""Makes sure that a store and a task database are only used together. Both hold the same random pairing id.

Without this, a standby with a store of its own would take over jobs without their files, and a second database on one
store would remove all the files that the first one uses.
"""

import asyncio
import secrets

from sqlalchemy import Connection, inspect, select

from ...model.failure import Fault
from ...storage.store import PAIRING_FILE, Store
from . import tables
from .connection import Database

_IS_PAIRING = tables.settings.c.name == "store"


async def check(database: Database, store: Store) -> bool:
    """Returns whether the two are paired already. Raises a `Fault` if either belongs to another."""
    store_id = await asyncio.to_thread(store.pairing_id)
    database_id, has_files = await database.read(_read_pairing)
    if store_id and store_id != database_id:
        remedy = f"Check --database and --storage. To give up its files, remove {store}/{PAIRING_FILE}."
        raise Fault("wrong-store", f"The store {store} belongs to another task database.", remedy)
    if not store_id and has_files:
        remedy = f"Name that one with --storage. To give its files up, write {database_id} into {store}/{PAIRING_FILE}."
        raise Fault("wrong-store", f"The task database has its files in another store than {store}.", remedy)
    return bool(store_id)


async def bind(database: Database, store: Store) -> None:
    if not await check(database, store):
        await database.write(_write_pairing, store_id := secrets.token_hex(8))
        await asyncio.to_thread(store.set_pairing_id, store_id)


def _read_pairing(connection: Connection) -> tuple[str | None, bool]:
    """Returns the database's pairing id, and whether it has files in that store."""
    if not inspect(connection).has_table(tables.settings.name):
        return None, False
    database_id = connection.scalar(select(tables.settings.c.value).where(_IS_PAIRING))
    return database_id, bool(database_id and connection.scalar(select(tables.file_uses.c.owner).limit(1)))


def _write_pairing(connection: Connection, store_id: str) -> None:
    connection.execute(tables.settings.delete().where(_IS_PAIRING))
    connection.execute(tables.settings.insert().values(name="store", value=store_id))
