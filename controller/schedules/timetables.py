"""Sends each timetable's command once for each due time, also for those that passed while no controller ran.

The due time is in the `CmdId`, so a crash between sending a command and noting that it was sent repeats nothing.
"""

import asyncio
import re
import time
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from ...devices.duty import Duty
from ...model.command import Command
from ...model.failure import Fault
from ...model.job import public_id
from ...model.schedules import Timetable, TimetableView, zone
from ..access import Requester
from ..core import Core
from ..doors.command_xml import parse_commands
from ..intake.unattended import unattended
from . import timetable_queries as queries
from .timetable_queries import TimetableRecord

_XML_DECLARATION = re.compile(r"^[\s\ufeff]*<\?xml[^>]*\?>")


class Timetables:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.duty = Duty("timetables", self._send_due)

    async def of(self, project: str) -> list[TimetableView]:
        return [_view(record) for record in await self._core.database.read(queries.of_project, project)]

    async def put(self, project: str, name: str, timetable: Timetable, requester: Requester) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise Fault("bad-request", f"'{name}' cannot name a timetable.", "Use letters, digits, '-' and '_'.")
        record = TimetableRecord(project, name, timetable, requester.name, due=next_due(timetable, time.time()))
        if self._core.admission.admit(await self._command(record), requester).secrets:
            message = "A timetable is stored and shown, so its command cannot hold a secret."
            raise Fault("bad-request", message, "Give the secret a default in a flow of the topology.")
        await self._core.database.write(queries.put, record)
        self.duty.wake()

    async def remove(self, project: str, name: str) -> None:
        if not await self._core.database.write(queries.remove, project, name):
            raise Fault("not-found", f"There is no timetable '{name}'.", "List the project's timetables.")

    async def _send_due(self) -> float | None:
        database = self._core.database
        while (record := await database.read(queries.soonest)) and record.due <= time.time():
            last = await self._send(record)
            await database.write(queries.advance, record, next_due(record.timetable, record.due), last)
        return record.due if record else None

    async def _send(self, record: TimetableRecord) -> str:
        """Returns the job's id, or why it was refused."""
        try:
            with self._core.store.hold():
                command = await self._command(record)
                [job] = await self._core.jobs.submit([command], self._core.access.account(record.requester))
        except Fault as fault:
            if fault.failure.blame == "passing":
                raise
            return str(fault)
        return public_id(job.id)

    async def _command(self, record: TimetableRecord) -> Command:
        xml = _XML_DECLARATION.sub("", record.timetable.command).encode()  # Whatever encoding it declares.
        _, commands = await asyncio.to_thread(
            parse_commands, xml, {}, self._core.store, self._core.topology.declared.limits
        )
        if len(commands) > 1:
            raise Fault("bad-request", "A timetable holds one command.", "Make one timetable for each.")
        [command] = commands
        command.cmd_id = f"{record.project}/{record.name}/{datetime.fromtimestamp(record.due, UTC):%Y-%m-%dT%H:%M:%SZ}"
        command.params = unattended(command.params, record.project)
        return command


def next_due(timetable: Timetable, after: float) -> float:
    try:
        times = CronSim(timetable.cron, datetime.fromtimestamp(after, zone(timetable.timezone)))
        # In the second pass of a repeated hour, cronsim begins with times of the first.
        return next(due.timestamp() for due in times if due.timestamp() > after)
    except (CronSimError, StopIteration) as error:
        message = f"'{timetable.cron}' is not a cron expression that comes due: {str(error) or 'no such day'}."
        raise Fault("bad-request", message, "Write it like '0 20 * * mon-fri'.") from None


def _view(record: TimetableRecord) -> TimetableView:
    return TimetableView(
        name=record.name,
        cron=record.timetable.cron,
        timezone=record.timetable.timezone,
        command=record.timetable.command,
        requester=record.requester,
        due=datetime.fromtimestamp(record.due, UTC),
        last=record.last,
    )
