"""Removes a project with every row that it has, so that a later project of the same name inherits nothing."""

import time
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from ...model.failure import Fault
from ...model.template import SAMPLE_FLOW
from ..database.tables import callbacks, changes, jobs, metadata, projects, templates


def remove_project(connection: Connection, name: str) -> None:
    """Refuses while the project has anything that its members can still see and would miss."""
    if obstacle := _obstacle(connection, name):
        what, remedy = obstacle
        raise Fault("wrong-state", f"The project '{name}' still has {what}.", remedy)
    connection.execute(changes.update().filter_by(project=name).values(project="*"))
    its_jobs = select(jobs.c.id).filter_by(project=name)  # They have expired, but no sweep has removed them yet.
    for table in metadata.tables.values():
        if table.info.get("of_job"):
            connection.execute(table.delete().where(table.c.job.in_(its_jobs)))
    for table in metadata.tables.values():
        if "project" in table.c:
            connection.execute(table.delete().filter_by(project=name))
    connection.execute(projects.delete().filter_by(name=name))


def _obstacle(connection: Connection, name: str) -> tuple[str, str] | None:
    """What stands in the way, and what to do about it."""
    if connection.scalar(select(jobs.c.id).filter_by(project=name, ended=None).limit(1)):
        return "jobs that have not ended", "Cancel them, or let them end."
    if template := connection.scalar(select(templates.c.name).filter_by(project=name, removed=None).limit(1)):
        return f"the template '{template}'", "Remove its templates first."
    timetables = metadata.tables["timetables"]  # Its module cannot be imported here, since it depends on this package.
    if timetable := connection.scalar(select(timetables.c.name).filter_by(project=name).limit(1)):
        return f"the timetable '{timetable}'", "Remove its timetables first."
    last_expiry = select(func.max(jobs.c.expires)).where(jobs.c.project == name, jobs.c.flow != SAMPLE_FLOW)
    if (expires := connection.scalar(last_expiry) or 0) > time.time():
        when = datetime.fromtimestamp(expires, UTC).isoformat(timespec="seconds")
        return "ended jobs, with their results", f"Remove it after {when}, when the last of them has expired."
    if connection.scalar(select(callbacks.c.id).filter_by(project=name).where(callbacks.c.due.is_not(None)).limit(1)):
        return "callbacks to deliver", "Wait until they are delivered or given up."
    return None
