"""Removes a project with all of its rows, so that a later project of the same name inherits nothing."""

import time
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from ...model.failure import Fault
from ...model.template import SAMPLE_FLOW
from ..database.tables import callbacks, changes, jobs, projects, roles, templates, timetables, tokens


def remove_project(connection: Connection, name: str) -> None:
    _check_unused(connection, name)
    connection.execute(changes.update().filter_by(project=name).values(project="*"))
    connection.execute(roles.delete().filter_by(project=name))
    connection.execute(tokens.delete().filter_by(project=name))
    connection.execute(projects.delete().filter_by(name=name))  # Foreign keys remove everything else.


def _check_unused(connection: Connection, name: str) -> None:
    """Refuses the removal while the project has anything that its members can still see and would miss."""

    def refusal(what: str, remedy: str) -> Fault:
        return Fault("wrong-state", f"The project '{name}' still has {what}.", remedy)

    if connection.scalar(select(jobs.c.id).filter_by(project=name, ended=None).limit(1)):
        raise refusal("jobs that have not ended", "Cancel them, or let them end.")
    if template := connection.scalar(select(templates.c.name).filter_by(project=name, removed=None).limit(1)):
        raise refusal(f"the template '{template}'", "Remove its templates first.")
    if timetable := connection.scalar(select(timetables.c.name).filter_by(project=name).limit(1)):
        raise refusal(f"the timetable '{timetable}'", "Remove its timetables first.")
    last_expiry = select(func.max(jobs.c.expires)).where(jobs.c.project == name, jobs.c.flow != SAMPLE_FLOW)
    if (expires := connection.scalar(last_expiry) or 0) > time.time():
        when = datetime.fromtimestamp(expires, UTC).isoformat(timespec="seconds")
        raise refusal("ended jobs, with their results", f"Remove it after {when}, when the last of them has expired.")
    if connection.scalar(select(callbacks.c.id).filter_by(project=name).where(callbacks.c.due.is_not(None)).limit(1)):
        raise refusal("callbacks to deliver", "Wait until they are delivered or given up.")
