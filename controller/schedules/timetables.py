"""Sends each timetable's command once for each due time, also for those that passed while no controller ran.

The due time is in the `CmdId`, so a crash between sending a command and noting that it was sent repeats nothing.
"""

import asyncio
import re
import time
from datetime import UTC, datetime

import msgspec
from cronsim import CronSim, CronSimError

from ...model.command import Command
from ...model.failure import Fault
from ...model.schedules import Timetable, TimetableView, zone
from ..access import Requester
from ..alarm import Alarm
from ..core import Core
from ..doors.command_xml import parse_commands
from ..views import public_id
from . import queries


class Timetables:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._alarm = Alarm()

    async def run(self) -> None:
        await self._alarm.repeat(self._send_due)

    async def of(self, project: str) -> list[TimetableView]:
        views: list[TimetableView] = []
        for row in await self._core.database.read(queries.timetables_of, project):
            table, due = msgspec.json.decode(row.definition, type=Timetable), datetime.fromtimestamp(row.due, UTC)
            views.append(
                TimetableView(row.name, table.cron, table.timezone, table.command, row.requester, due, row.last)
            )
        return views

    async def put(self, project: str, name: str, table: Timetable, requester: Requester) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise Fault("bad-request", f"'{name}' cannot name a timetable.", "Use letters, digits, '-' and '_'.")
        due = _next_due(table, time.time())
        if self._core.admission.admit(await self._command(project, name, table, due), requester).secrets:
            message = "A timetable is stored and shown, so its command cannot hold a secret."
            raise Fault("bad-request", message, "Give the secret a default in a flow of the topology.")
        await self._core.database.write(queries.put_timetable, project, name, table, requester.name, due)
        self._alarm.ring()

    async def remove(self, project: str, name: str) -> None:
        if not await self._core.database.write(queries.remove_timetable, project, name):
            raise Fault("not-found", f"There is no timetable '{name}'.", "List the project's timetables.")

    async def _send_due(self) -> float | None:
        while (row := await self._core.database.read(queries.soonest_timetable)) and row.due <= time.time():
            table = msgspec.json.decode(row.definition, type=Timetable)
            try:
                with self._core.store.hold():
                    command = await self._command(row.project, row.name, table, row.due)
                    [job] = await self._core.jobs.submit([command], self._core.access.account(row.requester))
                last = public_id(job.id)
            except Fault as fault:
                if fault.failure.blame == "passing":
                    raise
                last = str(fault)
            await self._core.database.write(queries.advance_timetable, row, _next_due(table, row.due), last)
        return row.due if row else None

    async def _command(self, project: str, name: str, table: Timetable, due: float) -> Command:
        text = re.sub(
            r"^\s*<\?xml[^>]*\?>", "", table.command.lstrip("\ufeff")
        )  # It is text now, whatever it declares.
        store, limits = self._core.store, self._core.topology.declared.limits
        _, commands = await asyncio.to_thread(parse_commands, text.encode(), {}, store, limits)
        if len(commands) > 1:
            raise Fault("bad-request", "A timetable holds one command.", "Make one timetable for each.")
        params = [(key, value) for key, value in commands[0].params if key.strip().lower() != "mode"]
        cmd_id = f"{project}/{name}/{datetime.fromtimestamp(due, UTC):%Y-%m-%dT%H:%M:%SZ}"
        return Command(commands[0].flow, cmd_id, [*params, ("mode", "async"), ("project", project)], commands[0].inputs)


def _next_due(table: Timetable, after: float) -> float:
    try:
        return next(CronSim(table.cron, datetime.fromtimestamp(after, zone(table.timezone)))).timestamp()
    except (CronSimError, StopIteration) as error:
        message = f"'{table.cron}' is not a cron expression that comes due: {str(error) or 'no such day'}."
        raise Fault("bad-request", message, "Write it like '0 20 * * mon-fri'.") from None
