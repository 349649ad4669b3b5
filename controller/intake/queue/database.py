"""The transactions of a queue service in the other system's database. Each waits for it, and belongs on a thread."""

from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from ....devices.functions.transfer.database import ForeignDatabase
from ....devices.functions.transfer.places import blaming
from ....model.renditions import ObjectStatus
from ....topology.intake import QueueSection
from ....topology.reader import expand
from .queue_table import QueueTable, Row
from .status_table import StatusTable


class QueueDatabase:
    _queue: QueueTable
    _status: StatusTable | None

    def __init__(self, section: QueueSection) -> None:
        self._section = section
        with blaming("queue", section.table):
            self._database = ForeignDatabase(expand(section.url))

    def open(self, service: str) -> list[str]:
        """Learn the tables as they are now, before anything else. Returns warnings for the operator."""
        with self._connected() as connection:
            self._queue = QueueTable(connection, self._section, service)
            self._status = self._section.status and StatusTable(connection, self._section.status)
            return list(self._queue.warnings(connection))

    def claimed(self) -> list[Row]:
        with self._connected() as connection:
            return self._queue.claimed(connection)

    def claim(self, keys: Collection[Any], priorities: Sequence[int], room: int) -> list[Row] | None:
        """Claim the new rows of the objects `keys`, and further objects for as far as there is `room`.

        `priorities` are those of the objects that take room already. None if another service came first.
        """
        keys, priorities = set(keys), list(priorities)
        with self._connected() as connection:
            for name, queue in sorted(self._section.queues.items(), key=lambda item: -item[1].priority):
                # Less urgent work takes no room, so that a new row overtakes a backfill however slow its jobs are.
                free = room - sum(priority >= queue.priority for priority in priorities)
                if free > 0:
                    new = set(self._queue.next_keys(connection, name, free)) - keys
                    priorities += [queue.priority] * len(new)
                    keys |= new
            if rows := self._queue.claim(connection, keys):
                connection.commit()
            return rows

    def finish(
        self, rows: Iterable[Row], follow_up: Sequence[tuple[Row, ObjectStatus]], statuses: Iterable[ObjectStatus]
    ) -> None:
        with self._connected() as connection:
            self._queue.remove(connection, rows)
            self._queue.add_follow_ups(connection, follow_up)
            if self._status:
                self._status.write(connection, statuses)
            connection.commit()

    @contextmanager
    def _connected(self) -> Generator[Connection]:
        with blaming("queue", self._section.table), self._database.connected() as connection:
            yield connection
