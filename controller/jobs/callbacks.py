"""Posts each ended job to its callback, signed as a Standard Webhook, and repeats that until it is accepted."""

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
"""The seconds before each further attempt. They add up to four days."""
_CONCURRENT_POSTS = 16
_GIVE_UP_BATCH = 200
_TIMEOUT = 15
_SMALL_BODY = 20_000
"""A body of up to this many characters is converted and signed on the event loop, and a larger one on a thread."""


class Callbacks:
    def __init__(self, declared: dict[str, CallbackSection], database: Database, base_url: str = "") -> None:
        self._base_url = base_url
        self._endpoints = {name: _Endpoint(name, section, database) for name, section in declared.items()}
        self._database = database
        self._removed = Duty("removed callbacks", self._give_up_removed)
        self.duties = [self._removed, *(endpoint.duty for endpoint in self._endpoints.values())]

    def new_delivery(self, job: JobRecord) -> CallbackDelivery:
        """Returns the row to commit with a job's final state. Receivers recognise a repeat by its id."""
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
        """Gives up the deliveries to callbacks that the topology does not declare, so that their jobs can expire."""
        answer = "given up: the topology no longer declares this callback"
        for name in await self._database.read(callbacks.pending_names) - self._endpoints.keys():
            while jobs := await self._database.write(callbacks.give_up, name, answer, _GIVE_UP_BATCH):
                for job in jobs:
                    log.error("callback given up", job=public_id(job), callback=name, answer=answer)


class _Endpoint:
    """One declared callback. Each has its own duty, so that a receiver that is down delays no other."""

    def __init__(self, name: str, section: CallbackSection, database: Database) -> None:
        from standardwebhooks import Webhook  # It imports httpx, which only a cluster with callbacks needs.

        self._name = name
        self._url = expand_variables(section.url)
        self._proxy = expand_variables(section.proxy)
        self._format = section.format
        self._projects = section.projects
        self._database = database
        self._client: httpx.AsyncClient | None = None
        self.duty = Duty("callbacks", self._deliver_due, callback=name)
        self._signer = Webhook(signing_key(name, expand_variables(section.secret)))

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _deliver_due(self) -> float | None:
        client = self._client = self._client or await asyncio.to_thread(_new_client, self._proxy)
        rows = await self._database.read(callbacks.next_due, self._name, _CONCURRENT_POSTS)
        if not (due := [row for row in rows if _is_due(row)]):
            return rows[0].due if rows else None
        await asyncio.gather(*(self._deliver(client, row) for row in due))
        return time.time()

    async def _deliver(self, client: "httpx.AsyncClient", row: Row[Any]) -> None:
        job, attempts = public_id(row.job), int(row.attempts) + 1
        accepted, answer, due = False, "given up: the callback no longer serves the job's project", None
        if row.project in self._projects:
            with ItemGuard("callbacks", job=job, callback=self._name) as guard:
                accepted, answer = await self._post(client, row)
            if guard.failure:
                answer = f"given up: {guard.failure.code}"
            elif not accepted and attempts <= len(_DELAYS):
                due = time.time() + _DELAYS[attempts - 1]
        if due:
            log.warning("callback not heard", job=job, callback=self._name, answer=answer)
        elif not accepted:
            log.error("callback given up", job=job, callback=self._name, answer=answer)
        await self._database.write(callbacks.record_attempt, row.id, attempts, answer, due)

    async def _post(self, client: "httpx.AsyncClient", row: Row[Any]) -> tuple[bool, str]:
        """Returns whether the receiver has accepted the delivery, and what it answered."""
        small = len(row.body) < _SMALL_BODY
        body, headers = self._sign(row) if small else await asyncio.to_thread(self._sign, row)
        try:
            async with (
                asyncio.timeout(_TIMEOUT),
                client.stream("POST", self._url, content=body, headers=headers) as reply,
            ):
                return reply.is_success, f"HTTP {reply.status_code}"
        except Exception as error:  # Any error with the address or the receiver counts as a failed attempt.
            return False, type(error).__name__

    def _sign(self, row: Row[Any]) -> tuple[bytes, dict[str, str]]:
        body: str = row.body if self._format == "json" else result_xml(msgspec.json.decode(row.body, type=Job)).decode()
        now = datetime.now(UTC)
        return body.encode(), {
            "content-type": f"application/{self._format}",
            "webhook-id": row.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(row.id, now, body),
        }


def _new_client(proxy: str) -> "httpx.AsyncClient":
    """Call this on a thread, because loading the trusted certificates takes too long for the event loop."""
    import httpx

    # With a transport of its own, a client ignores HTTP_PROXY and the like.
    return httpx.AsyncClient(timeout=_TIMEOUT, transport=httpx.AsyncHTTPTransport(proxy=proxy or None))


def _is_due(row: Row[Any]) -> bool:
    """If the due time is further away than the whole delay, the clock was set back, and the delivery is due now."""
    delay = _DELAYS[int(row.attempts) - 1] if row.attempts else 0
    return not 0 < row.due - time.time() <= delay
