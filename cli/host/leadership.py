"""The life cycle of a controller's process: it stands by, leads, reloads its topology, and stands by again or stops."""

import asyncio
import gc
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import structlog

from ...controller.app import Controller, running
from ...controller.database import store_pairing
from ...controller.database.connection import Database
from ...controller.database.lease import Lease
from ...controller.routes import ROUTES
from ...controller.web.application import application
from ...controller.web.server.http_server import HttpServer
from ...controller.web.server.listener import Listener
from ...devices.manager import DeviceManager
from ...devices.resources import HostResources
from ...model.failure import Fault
from ...topology.tree import MAIN_HOST, Topology
from .process import Signals
from .reload import TopologyReloader, issue_certificates

log = structlog.get_logger()


@dataclass
class ControllerProcess:
    topologies: TopologyReloader
    resources: HostResources
    database_url: str
    token: str
    signals: Signals
    on_ready: Callable[[], None]
    on_standby: Callable[[], None] = lambda: None
    drains: bool = True
    _http: HttpServer = field(default_factory=HttpServer)

    async def run(self, listener: Listener) -> None:
        async with self._http.serving(listener):
            first = True
            while not self.signals.stop.is_set():
                # Each term as leader has its own connections, so a late write of an earlier term cannot succeed.
                database = Database(self.database_url)
                lease = Lease(database)
                try:
                    if first:
                        await lease.prepare()
                    first = False
                    async with lease.held(partial(self._stand_by, database), self.signals.stop) as held:
                        if held:
                            async with self.resources.health.leading():
                                await self._lead(database, lease)
                finally:
                    await database.close()

    async def _stand_by(self, database: Database) -> None:
        self._http.reject_requests()
        try:
            await store_pairing.check(database, self.resources.store)
        except Fault as fault:
            if fault.failure.blame != "passing":
                raise
        self.on_standby()

    async def _lead(self, database: Database, lease: Lease) -> None:
        if self.signals.reload.is_set():
            await self.topologies.reread(self.signals)
        controller: Controller | None = None
        while True:
            predecessor = controller
            async with self.topologies.running(partial(self._running, database, predecessor)) as controller:
                self._http.route_requests_to(application(ROUTES, controller), lambda: lease.certain)
                if not predecessor:
                    gc.freeze()
                    self.on_ready()
                if await self.topologies.wait_for_change(self.signals, lease.lost, check=controller.check_successor):
                    await controller.drain()
                    self._http.hold_requests()
                    controller.submission.expect_successor()
                else:
                    await self._step_down(controller, lease)
                    return

    async def _step_down(self, controller: Controller, lease: Lease) -> None:
        controller.submission.open = False
        if self.drains and not lease.lost.is_set():
            log.info("draining")
            await controller.drain()
        self._http.reject_requests()
        controller.jobs.waiters.close()
        if not lease.lost.is_set():  # After a lost lease, the children must be disconnected at once.
            await self._http.wait_until_idle()

    @asynccontextmanager
    async def _running(
        self, database: Database, predecessor: Controller | None, topology: Topology
    ) -> AsyncGenerator[Controller]:
        if len(topology.hosts) > 1:
            with suppress(Fault):  # The authority's key may be elsewhere. A host reports its own missing certificate.
                await asyncio.to_thread(issue_certificates, topology)
        async with running(
            DeviceManager(topology, MAIN_HOST, self.resources), database, self.token, predecessor
        ) as controller:
            if len(topology.hosts) == 1:
                await controller.root.device.complete.wait()
            yield controller
