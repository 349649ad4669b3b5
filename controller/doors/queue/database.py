"""The transactions of a queue service in the other system's database. They block, so call them on a thread."""

from collections.abc import Container, Generator, Iterable, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from ....model.renditions import ObjectStatus
from ....storage.connectors.connector import Refused, errors_as_faults
from ....storage.connectors.database import ForeignDatabase, Locked
from ....topology.intake import QueueSection
from ....topology.reader import expand_variables
from .queue_table import QueueRow, QueueTable
from .status_table import StatusTable


class QueueDatabase:
    _queue: QueueTable
    _status: StatusTable | None

    def __init__(self, section: QueueSection) -> None:
        self._section = section
        with errors_as_faults("queue", section.table):
            self._database = ForeignDatabase(expand_variables(section.url))

    def open(self, service: str) -> list[str]:
        """Reads the tables' current definitions, and returns warnings for the operator. Call this first."""
        with self._connected() as connection:
            self._queue = QueueTable(connection, self._section, service)
            self._queue.check_rights(connection)
            self._status = self._section.status and StatusTable(connection, self._section.status)
            return list(self._queue.warnings(connection))

    def claimed(self) -> list[QueueRow]:
        with self._connected() as connection:
            return self._queue.claimed(connection)

    def next_objects(
        self, claimed: Container[str], priorities: Sequence[int], capacity: int, skipped: Container[str]
    ) -> dict[str, QueueRow]:
        """Returns one row for each object to claim next, by key.

        `priorities` has the priority of each claimed object that counts against `capacity`.
        """
        new: dict[str, QueueRow] = {}
        with self._connected() as connection:
            for name, queue in sorted(self._section.queues.items(), key=lambda item: -item[1].priority):
                # Less urgent objects do not count, so a new row overtakes a backfill however slow its jobs are.
                free = capacity - len(new) - sum(priority >= queue.priority for priority in priorities)
                if free > 0:
                    rows = self._queue.next_rows(connection, name, free, skipped)
                    new |= {row.key: row for row in rows if row.key not in claimed}
        return new

    def claim(self, objects: Iterable[QueueRow]) -> list[QueueRow]:
        """Claims all free rows of the objects, each of which is given by one of its rows."""
        with self._transaction() as connection:
            rows = self._queue.claim(connection, objects)
            if rows is None:
                raise Refused("another service has claimed the row first, its id is not unique, or a trigger keeps it")
            return rows

    def finish(
        self,
        rows: Iterable[QueueRow],
        follow_up: Sequence[tuple[QueueRow, ObjectStatus]],
        statuses: Iterable[ObjectStatus],
    ) -> None:
        with self._transaction() as connection:
            self._queue.remove(connection, rows)
            self._queue.add_follow_ups(connection, follow_up)
            if self._status:
                self._status.write(connection, statuses)

    @contextmanager
    def _transaction(self) -> Generator[Connection]:
        """Opens a transaction. A locked row counts as a refusal and not an outage, since other rows can be served."""
        with errors_as_faults("queue", self._section.table):
            try:
                with self._database.connected() as connection:
                    yield connection
                    connection.commit()
            except Locked as error:
                raise Refused(error) from None

    @contextmanager
    def _connected(self) -> Generator[Connection]:
        with errors_as_faults("queue", self._section.table), self._database.connected() as connection:
            yield connection
