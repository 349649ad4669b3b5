"""The transactions of a queue service in the other system's database. Each waits for it, and belongs on a thread."""

from collections.abc import Collection, Container, Generator, Iterable, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from ....model.renditions import ObjectStatus
from ....storage.connectors.connector import Refused, errors_as_faults
from ....storage.connectors.database import ForeignDatabase, Locked
from ....topology.intake import QueueSection
from ....topology.reader import expand_variables
from .queue_table import QueueTable, Row
from .status_table import StatusTable


class QueueDatabase:
    _queue: QueueTable
    _status: StatusTable | None

    def __init__(self, section: QueueSection) -> None:
        self._section = section
        with errors_as_faults("queue", section.table):
            self._database = ForeignDatabase(expand_variables(section.url))

    def open(self, service: str) -> list[str]:
        """Learn the tables as they are now, before anything else. Returns warnings for the operator."""
        with self._connected() as connection:
            self._queue = QueueTable(connection, self._section, service)
            self._queue.check_rights(connection)
            self._status = self._section.status and StatusTable(connection, self._section.status)
            return list(self._queue.warnings(connection))

    def claimed(self) -> list[Row]:
        with self._connected() as connection:
            return self._queue.claimed(connection)

    def next_objects(
        self, held: Collection[str], priorities: Sequence[int], room: int, but: Container[str]
    ) -> dict[str, Row]:
        """A row of each new object that there is `room` for, by key, leaving out the keys `but`.

        `priorities` are those of the objects that take room already.
        """
        new: dict[str, Row] = {}
        with self._connected() as connection:
            for name, queue in sorted(self._section.queues.items(), key=lambda item: -item[1].priority):
                # Less urgent work takes no room, so that a new row overtakes a backfill however slow its jobs are.
                free = room - len(new) - sum(priority >= queue.priority for priority in priorities)
                if free > 0:
                    rows = self._queue.next_rows(connection, name, free, but)
                    new |= {row.key: row for row in rows if row.key not in held}
        return new

    def claim(self, objects: Iterable[Row]) -> list[Row]:
        """Claim all the free rows of these rows' objects."""
        with self._changing_rows() as connection:
            rows = self._queue.claim(connection, objects)
            if rows is None:
                raise Refused("another service has claimed the row first, its id is not unique, or a trigger keeps it")
            return rows

    def finish(
        self, rows: Iterable[Row], follow_up: Sequence[tuple[Row, ObjectStatus]], statuses: Iterable[ObjectStatus]
    ) -> None:
        with self._changing_rows() as connection:
            self._queue.remove(connection, rows)
            self._queue.add_follow_ups(connection, follow_up)
            if self._status:
                self._status.write(connection, statuses)

    @contextmanager
    def _changing_rows(self) -> Generator[Connection]:
        """Commits at the end. A row that another transaction keeps locked is no outage: others can be served."""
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
