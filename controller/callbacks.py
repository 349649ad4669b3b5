"""Announces endings to the declared callbacks, signed as Standard Webhooks, until each is heard."""

import asyncio
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec
import structlog
from sqlalchemy import Row

from ..model.failure import Fault
from ..model.job import Job
from ..topology.reader import expand
from ..topology.schema import CallbackSection
from .alarm import Alarm
from .database import callbacks
from .database.bulk import to_json
from .database.connection import Database
from .database.job_changes import Announcement
from .database.records import JobRecord
from .result_xml import result_xml
from .views import public_id, view

if TYPE_CHECKING:
    import httpx

log = structlog.get_logger()

_DELAYS = (1, 2, 5, 15, 60, 300, 900, *[3600] * 96)
"""Seconds before each further attempt: four days in all."""
_AT_ONCE = 16
_TIMEOUT = 15


class Callbacks:
    def __init__(self, declared: dict[str, CallbackSection], database: Database) -> None:
        self._endpoints = {name: _Endpoint(name, section, database) for name, section in declared.items()}

    def announcement(self, job: JobRecord) -> Announcement:
        """The row to commit with a job's ending. Its id is the same on every attempt, for receivers to tell repeats."""
        return Announcement(
            id=f"msg_{public_id(job.id)}_{job.ended:.5f}".replace(".", ""),
            job=job.id,
            project=job.project,
            name=job.command.callback,
            body=to_json(view(job)),
            attempts=0,
            due=time.time(),
        )

    def wake(self, name: str) -> None:
        if endpoint := self._endpoints.get(name):
            endpoint.alarm.ring()

    async def run(self) -> None:
        await asyncio.gather(*(endpoint.run() for endpoint in self._endpoints.values()))


class _Endpoint:
    """Each has its own loop, so that one that is down delays no other."""

    def __init__(self, name: str, section: CallbackSection, database: Database) -> None:
        from standardwebhooks import Webhook  # With httpx, slow to import for a cluster that calls nobody back.

        self._name = name
        self._url = expand(section.url)
        self._format = section.format
        self._database = database
        self.alarm = Alarm()
        try:
            self._signer = Webhook(expand(section.secret))
        except (ValueError, RuntimeError):
            remedy = "Use 'whsec_' and then 24 or more random bytes in base64."
            raise Fault("bad-topology", f"The callback '{name}' has no valid secret.", remedy) from None

    async def run(self) -> None:
        import httpx

        async with httpx.AsyncClient(timeout=_TIMEOUT) as client:
            await self.alarm.repeat(lambda: self._announce_due(client))

    async def _announce_due(self, client: "httpx.AsyncClient") -> float | None:
        rows = await self._database.read(callbacks.soonest, self._name, _AT_ONCE)
        await asyncio.gather(*(self._announce(client, row) for row in rows if row.due <= time.time()))
        return rows[0].due if rows else None

    async def _announce(self, client: "httpx.AsyncClient", row: Row[Any]) -> None:
        body: str = row.body if self._format == "json" else result_xml(msgspec.json.decode(row.body, type=Job))
        now = datetime.now(UTC)
        headers = {
            "content-type": f"application/{self._format}",
            "webhook-id": row.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(row.id, now, body),
        }
        try:
            async with (
                asyncio.timeout(_TIMEOUT),
                client.stream("POST", self._url, content=body, headers=headers) as reply,
            ):
                heard, answer = reply.is_success, f"HTTP {reply.status_code}"
        except Exception as error:  # Whatever is wrong with the address or the receiver, it has not heard.
            heard, answer = False, type(error).__name__
        due: float | None = None if heard or row.attempts >= len(_DELAYS) else time.time() + _DELAYS[int(row.attempts)]
        if not heard:
            log.warning("callback not heard", job=public_id(row.job), callback=self._name, answer=answer)
        await self._database.write(callbacks.note_attempt, row.id, row.attempts + 1, answer, due)
