"""Syncs files to the store before it commits a write that refers to them."""

import asyncio
from collections.abc import Callable, Collection
from typing import TypeVar

from sqlalchemy import Connection

from ...model.document import Blob
from ...model.failure import Fault, host_failure
from ...storage.store import Store
from .connection import Database

T = TypeVar("T")

_FEW_FILES, _FEW_BYTES = 8, 1 << 20


def sync_files(store: Store, files: Collection[Blob]) -> None:
    try:
        store.sync(files)
    except OSError as error:
        raise Fault.from_failure(host_failure(error)) from None


async def write_with_files(
    database: Database, store: Store, files: Collection[Blob], query: Callable[[Connection], T]
) -> T:
    """A few small files are synced on the database's thread, to save a hand-over. More would delay other writes."""

    def sync_and_query(connection: Connection) -> T:
        sync_files(store, files)
        return query(connection)

    if not files:
        return await database.write(query)
    if len(files) <= _FEW_FILES and sum(file.size for file in files) <= _FEW_BYTES and not store.bucket:
        return await database.write(sync_and_query)
    await asyncio.to_thread(sync_files, store, files)
    return await database.write(query)
