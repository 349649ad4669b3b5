"""Announces endings to the declared callbacks, signed as Standard Webhooks, until each is heard."""

import asyncio
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec
import structlog
from sqlalchemy import Row

from ...devices.duty import Duty, ItemGuard
from ...model.job import Job, public_id
from ...topology.checks import signing_key
from ...topology.reader import expand_variables
from ...topology.schema import CallbackSection
from ..database import callbacks
from ..database.callbacks import CallbackDelivery
from ..database.connection import Database
from ..database.records import JobRecord
from ..database.rows import to_json
from .result_xml import result_xml
from .views import job_view

if TYPE_CHECKING:
    import httpx

log = structlog.get_logger()

_DELAYS = (1, 2, 5, 15, 60, 300, 900, *[3600] * 96)
"""Seconds before each further attempt: four days in all."""
_AT_ONCE = 16
_GIVEN_UP_AT_ONCE = 200
_TIMEOUT = 15
_SMALL_BODY = 20_000
"""Characters up to which a body is converted and signed on the event loop."""


class Callbacks:
    def __init__(self, declared: dict[str, CallbackSection], database: Database, base_url: str = "") -> None:
        self._base_url = base_url
        self._endpoints = {name: _Endpoint(name, section, database) for name, section in declared.items()}
        self._database = database
        self._removed = Duty("removed callbacks", self._give_up_removed)
        self.duties = [self._removed, *(endpoint.duty for endpoint in self._endpoints.values())]

    def announcement(self, job: JobRecord) -> CallbackDelivery:
        """The row to commit with a job's ending. Its id is the same on every attempt, for receivers to tell repeats."""
        return CallbackDelivery(
            id=f"msg_{public_id(job.id)}_{job.ended:.5f}".replace(".", ""),
            job=job.id,
            project=job.project,
            name=job.command.callback,
            body=to_json(job_view(job, self._base_url)),
            attempts=0,
            due=time.time(),
        )

    def wake(self, name: str) -> None:
        if endpoint := self._endpoints.get(name):
            endpoint.duty.wake()
        elif name:
            self._removed.wake()

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()

    async def _give_up_removed(self) -> None:
        """Nothing will be sent to a callback that the topology no longer declares, and its jobs must still expire."""
        answer = "given up: the topology no longer declares this callback"
        for name in await self._database.read(callbacks.pending_names) - self._endpoints.keys():
            while jobs := await self._database.write(callbacks.give_up, name, answer, _GIVEN_UP_AT_ONCE):
                for job in jobs:
                    log.error("callback given up", job=public_id(job), callback=name, answer=answer)


class _Endpoint:
    """Each has its own duty, so that one that is down delays no other."""

    def __init__(self, name: str, section: CallbackSection, database: Database) -> None:
        from standardwebhooks import Webhook  # With httpx, slow to import for a cluster that calls nobody back.

        self._name = name
        self._url = expand_variables(section.url)
        self._proxy = expand_variables(section.proxy)
        self._format = section.format
        self._projects = section.projects
        self._database = database
        self._client: httpx.AsyncClient | None = None
        self.duty = Duty("callbacks", self._announce_due, callback=name)
        self._signer = Webhook(signing_key(name, expand_variables(section.secret)))

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _announce_due(self) -> float | None:
        client = self._client = self._client or await asyncio.to_thread(_new_client, self._proxy)
        rows = await self._database.read(callbacks.next_due, self._name, _AT_ONCE)
        if not (due := [row for row in rows if _is_due(row)]):
            return rows[0].due if rows else None
        await asyncio.gather(*(self._announce(client, row) for row in due))
        return time.time()

    async def _announce(self, client: "httpx.AsyncClient", row: Row[Any]) -> None:
        job, attempts = public_id(row.job), int(row.attempts) + 1
        heard, answer, due = False, "given up: the callback no longer serves the job's project", None
        if row.project in self._projects:
            with ItemGuard("callbacks", job=job, callback=self._name) as guard:
                heard, answer = await self._post(client, row)
            if guard.failure:
                answer = f"given up: {guard.failure.code}"
            elif not heard and attempts <= len(_DELAYS):
                due = time.time() + _DELAYS[attempts - 1]
        if due:
            log.warning("callback not heard", job=job, callback=self._name, answer=answer)
        elif not heard:
            log.error("callback given up", job=job, callback=self._name, answer=answer)
        await self._database.write(callbacks.record_attempt, row.id, attempts, answer, due)

    async def _post(self, client: "httpx.AsyncClient", row: Row[Any]) -> tuple[bool, str]:
        """Whether the receiver has heard, and what it answered."""
        small = len(row.body) < _SMALL_BODY
        body, headers = self._signed(row) if small else await asyncio.to_thread(self._signed, row)
        try:
            async with (
                asyncio.timeout(_TIMEOUT),
                client.stream("POST", self._url, content=body, headers=headers) as reply,
            ):
                return reply.is_success, f"HTTP {reply.status_code}"
        except Exception as error:  # Whatever is wrong with the address or the receiver, it has not heard.
            return False, type(error).__name__

    def _signed(self, row: Row[Any]) -> tuple[bytes, dict[str, str]]:
        body: str = row.body if self._format == "json" else result_xml(msgspec.json.decode(row.body, type=Job)).decode()
        now = datetime.now(UTC)
        return body.encode(), {
            "content-type": f"application/{self._format}",
            "webhook-id": row.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(row.id, now, body),
        }


def _new_client(proxy: str) -> "httpx.AsyncClient":
    """Loading the trusted certificates takes too long for the event loop."""
    import httpx

    # With a transport of its own, a client ignores HTTP_PROXY and the like.
    return httpx.AsyncClient(timeout=_TIMEOUT, transport=httpx.AsyncHTTPTransport(proxy=proxy or None))


def _is_due(row: Row[Any]) -> bool:
    """A due time that is further ahead than its whole delay shows that the clock has been set back."""
    delay = _DELAYS[int(row.attempts) - 1] if row.attempts else 0
    return not 0 < row.due - time.time() <= delay
