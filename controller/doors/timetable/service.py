"""Submits each timetable's command once for each due time, including the times when no controller was running.

The due time is part of the `CmdId`, so a crash between submitting a command and recording that creates no second job.

No timetable delays another. A round submits at most one command for each, with the projects taking turns, and a
timetable that fails is postponed without affecting the others.
"""

import asyncio
import math
import re
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
import structlog

from ....devices.duty import Duty, ItemGuard
from ....model.command import Command
from ....model.failure import Fault
from ....model.job import public_id
from ....model.schedules import Timetable, TimetableView
from ...access import Requester
from ...database.rows import to_json
from ...jobs.services import JobServices
from ...jobs.views import parse_job_id
from ..command_xml import parse_commands
from ..unattended import unattended_params
from . import queries
from .cron import CRON_REMEDY, SMALL_STEP, must_follow_clock, next_due
from .queries import RepeatedTime, TimetableKey, TimetableRecord

log = structlog.get_logger()

_NAME = re.compile(r"\w[\w.-]{0,63}")
_XML_DECLARATION = re.compile(r"^[\s\ufeff]*<\?xml[^>]*\?>")
_MAX_CRON_LENGTH = 1000
_CONCURRENCY = 8
"""How many timetables are submitted at the same time, so that they share commits."""
_ROUND_SECONDS = 0.5
"""A round ends after this time, so that timetables that have become due meanwhile do not have to wait."""
_PAUSE_FOR_LAST_JOB, _PAUSE_FOR_OUTAGE, _PAUSE_AFTER_ERROR = 0.1, 2, 60


class Timetables:
    def __init__(self, services: JobServices) -> None:
        self._services = services
        self.duty = Duty("timetables", self._send_due)
        self._postponed: dict[TimetableKey, float] = {}
        """The time on the monotonic clock until which each timetable is postponed."""
        self._clock_offset = math.inf
        """The wall clock minus the monotonic clock. Before the start, the clock may have gone back by any amount."""
        self._repeat = RepeatedTime()

    async def for_project(self, project: str) -> list[TimetableView]:
        return await self._services.database.read(lambda each: list(map(_view, queries.for_project(each, project))))

    async def put(self, project: str, name: str, timetable: Timetable, requester: Requester) -> None:
        if not _NAME.fullmatch(name):
            remedy = "Use up to 64 letters, digits, '-', '_' and '.', and begin with a letter or digit."
            raise Fault("bad-request", f"'{name}' is not a valid name for a timetable.", remedy)
        if len(timetable.cron) > _MAX_CRON_LENGTH:
            message = f"The cron expression is longer than {_MAX_CRON_LENGTH:,} characters."
            raise Fault("bad-request", message, CRON_REMEDY)
        due = await asyncio.to_thread(next_due, timetable, time.time())
        record = TimetableRecord(project, name, to_json(timetable), requester.name, due)
        if self._services.admission.admit(await asyncio.to_thread(self._command, record), requester).secrets:
            message = "A timetable is stored and shown, so its command cannot contain a secret."
            raise Fault("bad-request", message, "Give the secret a default in a flow of the topology.")
        await self._services.database.write(queries.put, record)
        self._postponed.pop(record.key, None)
        self.duty.wake()

    async def remove(self, project: str, name: str) -> None:
        if not await self._services.database.write(queries.remove, TimetableKey(project, name)):
            raise Fault("not-found", f"There is no timetable '{name}'.", "List the project's timetables.")

    async def _send_due(self) -> float | None:
        await self._follow_clock()
        due, later = await self._services.database.read(queries.due_by, time.time())
        began = time.monotonic()
        self._postponed = {key: until for key, until in self._postponed.items() if until > began}
        if ready := [key for key in due if key not in self._postponed]:
            keys = _interleave_projects(ready)
            await asyncio.gather(*(self._send_some(keys, began + _ROUND_SECONDS) for _ in ready[:_CONCURRENCY]))
            return time.time()
        retries = [time.time() + until - began for until in self._postponed.values()]
        return min([later, *retries] if later else retries, default=None)

    async def _send_some(self, keys: Iterator[TimetableKey], deadline: float) -> None:
        for key in keys:
            pause = _PAUSE_AFTER_ERROR
            try:
                with _guard(key):
                    pause = await self._send(key)
            except (Fault, OSError) as outage:  # It may affect only this project, as a full backlog does.
                log.warning("a timetable waits", project=key.project, timetable=key.name, reason=str(outage))
                pause = _PAUSE_FOR_OUTAGE
            self._postponed[key] = time.monotonic() + pause
            if time.monotonic() > deadline:
                break

    async def _send(self, key: TimetableKey) -> float:
        """Submits the command for its due time. Returns the seconds to wait before looking at the timetable again."""
        services, now = self._services, time.time()
        record = await services.database.read(queries.get, key)
        if not record or record.due > now:
            return 0
        timetable = record.timetable()
        following = await asyncio.to_thread(next_due, timetable, now if timetable.catch_up == "once" else record.due)
        # While it catches up, its jobs must not pile up ahead of other timetables' jobs.
        if following <= now and await self._last_job_is_queued(record):
            return _PAUSE_FOR_LAST_JOB
        last = ""
        with _guard(key) as guard, services.store.hold():
            command = await asyncio.to_thread(self._command, record)
            [job] = await services.submission.submit([command], services.access.account(record.requester))
            last = public_id(job.id)
        if guard.failure:
            last = f"{guard.failure.message} {guard.failure.remedy}"
        await services.database.write(queries.advance, record, following, last)
        return 0

    async def _last_job_is_queued(self, record: TimetableRecord) -> bool:
        return any(job.state == "queued" for job in await self._services.jobs.by_ids([parse_job_id(record.last or "")]))

    def _command(self, record: TimetableRecord) -> Command:
        xml = _XML_DECLARATION.sub("", record.timetable().command).encode()  # The declared encoding does not apply.
        _, commands = parse_commands(xml, {}, self._services.store, self._services.topology.declared.limits)
        if len(commands) > 1:
            raise Fault("bad-request", "A timetable can have only one command.", "Create a timetable for each.")
        [command] = commands
        command.cmd_id = f"{record.project}/{record.name}/{datetime.fromtimestamp(record.due, UTC):%Y-%m-%dT%H:%M:%SZ}"
        if record.due < self._repeat.until:
            command.cmd_id += f"/{self._repeat.number}"
        command.params = unattended_params(command.params, record.project)
        return command

    async def _follow_clock(self) -> None:
        """Moves the due times back if the clock has been set back."""
        database, now = self._services.database, time.time()
        offset = now - time.monotonic()
        if offset > self._clock_offset - SMALL_STEP:
            self._clock_offset = max(offset, self._clock_offset)
            return
        self._repeat = await database.read(queries.repeated_time)
        if dues := await asyncio.to_thread(_recompute_due_times, await database.read(queries.due_after, now), now):
            repeat = RepeatedTime(self._repeat.number + 1, max(self._repeat.until, *(record.due for record in dues)))
            await database.write(queries.set_back, dues, repeat)
            self._repeat = repeat
            log.warning("the clock was set back, and timetables follow it", timetables=len(dues))
        self._clock_offset = offset


def _guard(key: TimetableKey) -> ItemGuard:
    return ItemGuard("timetables", project=key.project, timetable=key.name)


def _interleave_projects(keys: list[TimetableKey]) -> Iterator[TimetableKey]:
    """Orders the timetables so that each project's first comes before any project's second, and so on."""
    counts = Counter[str]()

    def turn(key: TimetableKey) -> int:
        counts[key.project] += 1
        return counts[key.project]

    return iter(sorted(keys, key=turn))


def _recompute_due_times(records: list[TimetableRecord], now: float) -> dict[TimetableRecord, float]:
    dues: dict[TimetableRecord, float] = {}
    for record in records:
        with _guard(record.key):
            if must_follow_clock(timetable := record.timetable(), record.due, now):
                dues[record] = next_due(timetable, now)
    return dues


def _view(record: TimetableRecord) -> TimetableView:
    """Does not validate, so that a timetable with a time zone unknown to this machine can be seen and replaced."""
    due = datetime.fromtimestamp(record.due, UTC)
    definition = msgspec.json.decode(record.definition)
    return TimetableView(**definition, name=record.name, requester=record.requester, due=due, last=record.last)
