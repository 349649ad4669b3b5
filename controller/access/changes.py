"""The log of what administrators do.

Routes do not write to it themselves. Any request that needed the role `administrator` and changed something is logged.
"""

import time
from contextvars import ContextVar
from datetime import UTC, datetime

import structlog
from sqlalchemy import Connection, select

from ...model.access import Change
from ..database.connection import Database
from ..database.rows import insert_missing
from ..database.tables import changes

log = structlog.get_logger()

administered_projects: ContextVar[list[str]] = ContextVar("administered")
"""The projects in which the current request has needed the role `administrator`."""


class ChangeLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_id = 0

    async def record(self, requester: str, project: str, action: str, request: str, detail: str) -> None:
        log.info("change", requester=requester, project=str(project), action=action, request=request, detail=detail)
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        row = {"requester": requester, "project": project, "action": action, "request": request, "detail": detail}
        await self._database.write(insert_missing, changes, [{"id": self._last_id, **row}])

    async def newest(self, projects: list[str] | None, before: int, limit: int) -> list[Change]:
        """Lists the changes in these projects. With None, it lists all changes, including those to the cluster."""
        return await self._database.read(_newest, projects, before, limit)


def _newest(connection: Connection, projects: list[str] | None, before: int, limit: int) -> list[Change]:
    query = select(changes).where(changes.c.id < before).order_by(changes.c.id.desc()).limit(limit)
    rows = connection.execute(query if projects is None else query.where(changes.c.project.in_(projects)))
    return [Change(at=datetime.fromtimestamp(row["id"] / 1e6, UTC), **row) for row in rows.mappings()]
