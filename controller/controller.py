"""The controller's parts, put together and kept running."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from ..devices.manager import Manager
from ..model.failure import Fault
from ..storage.store import Store
from ..topology.tree import Topology
from .access import Access
from .admission import Admission
from .callbacks import Callbacks
from .core import Core
from .database import jobs, schema, settings
from .database.connection import Database
from .intake import Intake
from .jobs import Jobs
from .metrics import Metrics
from .renditions import Renditions
from .retention import sweep_forever
from .reviews import Reviews
from .root import Root
from .schedules import Schedules
from .templates import Templates


@dataclass(frozen=True)
class Controller(Core):
    reviews: Reviews
    renditions: Renditions
    intake: Intake
    schedules: Schedules
    metrics: Metrics

    def services(self) -> list[Coroutine[None, None, None]]:
        """One for each duty. Should one fail, the controller stops rather than go on without it."""
        return [
            self.root.backlog.run(),
            self.root.journal.run(),
            self.callbacks.run(),
            self.reviews.run(),
            self.renditions.run(),
            self.intake.run(),
            self.schedules.run(),
            self.metrics.run(),
            sweep_forever(self.database, self.store, self.root.backlog, self.topology.retention),
        ]

    async def drain(self) -> None:
        await self.root.drain(self.topology.drain)
        with suppress(Fault):
            await self.root.journal.flush()
        self.jobs.watches.close()


@asynccontextmanager
async def running(manager: Manager, database_url: str, first_token: str) -> AsyncGenerator[Controller]:
    """The controller, with the devices of its host."""
    database = Database(database_url)
    try:
        controller = await _assemble(manager.topology, database, manager.store, first_token)
        async with manager.running(controller.root.device), asyncio.TaskGroup() as group:
            services = [group.create_task(service) for service in controller.services()]
            yield controller
            for service in services:
                service.cancel()
    finally:
        await database.close()


async def _assemble(topology: Topology, database: Database, store: Store, first_token: str) -> Controller:
    await database.write(schema.prepare)
    access, templates = Access(database), Templates(database)
    await access.start(first_token)
    await templates.start()
    key = await database.write(settings.first_value, "key", secrets.token_hex())
    admission = Admission(topology, access, templates, bytes.fromhex(key), await database.read(jobs.last_id))
    await database.write(settings.pin, admission.catalogue.definitions)
    callbacks = Callbacks(topology.declared.callbacks, database)
    root = Root(topology, await database.read(jobs.definitions), database, store, callbacks)
    desk = Jobs(database, store, topology.declared.limits, access, admission, root, callbacks)
    core = Core(topology, database, store, access, templates, admission, callbacks, root, desk)
    reviews, renditions, schedules, metrics = Reviews(core), Renditions(core), Schedules(core), Metrics(core)
    for part in reviews, renditions, schedules, metrics, desk:
        await part.start()
    intake = Intake(core, renditions)
    return Controller(
        **vars(core), reviews=reviews, renditions=renditions, intake=intake, schedules=schedules, metrics=metrics
    )
