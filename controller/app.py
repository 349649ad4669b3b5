"""The controller's parts, put together and kept running."""

import secrets
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from ..devices import duty
from ..devices.duty import Duty
from ..devices.manager import DeviceManager
from ..model.failure import Fault
from ..storage.store import Store
from ..topology.intake import FolderSection
from ..topology.tree import Topology
from .access import Access
from .database import jobs, schema, settings, store_pairing
from .database.connection import Database
from .doors.folder.service import FolderService
from .doors.polling import PollingService
from .doors.queue.service import QueueService
from .doors.timetable.service import Timetables
from .jobs.admission import Admission
from .jobs.callbacks import Callbacks
from .jobs.retention import Retention
from .jobs.root_node import RootNode
from .jobs.service import Jobs
from .jobs.services import JobServices
from .jobs.templates import Templates
from .jobs.windows import ExecutionWindows
from .metrics import Metrics
from .renditions import Renditions
from .reviews import Reviews


@dataclass(frozen=True)
class Controller(JobServices):
    reviews: Reviews
    renditions: Renditions
    intakes: list[PollingService]
    windows: ExecutionWindows
    timetables: Timetables
    metrics: Metrics
    retention: Retention

    def duties(self) -> list[Duty]:
        """All that the controller does in the background. The links of its host's devices are the manager's duties."""
        return [
            self.root.backlog.duty,
            self.root.journal.duty,
            *self.callbacks.duties,
            self.reviews.stage.duty,
            self.renditions.cache.duty,
            self.renditions.cache_expiry,
            self.renditions.stage_cache.duty,
            self.renditions.deletion.duty,
            self.renditions.object_states,
            *(intake.duty for intake in self.intakes),
            self.windows.duty,
            self.timetables.duty,
            self.metrics.duty,
            self.retention.expiry,
            self.retention.collection,
        ]

    async def drain(self) -> None:
        """Let running tasks finish and be recorded. Jobs that are accepted meanwhile wait in the database."""
        await self.root.drain(self.topology.declared.drain)
        with suppress(Fault):
            await self.root.journal.flush()

    def check_successor(self, topology: Topology) -> None:
        """A job goes on under the flow that it was accepted with, so a new tree must offer what that flow runs."""
        dropped = self.topology.root.offers.keys() - topology.root.offers.keys()
        for held in self.root.device.node.active.values() if dropped else ():
            flow = self.root.device.node.flows.get(held.task.operation)
            for operation in dropped.intersection(stage.run for stage in flow.stages) if flow else ():
                message = f"Jobs under way need '{operation}', which the new topology does not offer."
                raise Fault("bad-topology", message, "Let them end or cancel them, or keep a device for it.")


@asynccontextmanager
async def running(
    manager: DeviceManager, database: Database, first_token: str, predecessor: Controller | None = None
) -> AsyncGenerator[Controller]:
    """The controller, with the devices of its host. After a reload it takes on its predecessor's callers."""
    controller = await _assemble(manager.topology, database, manager.store, first_token)
    if predecessor:
        controller.jobs.waiters = predecessor.jobs.waiters
    async with manager.running(controller.root.device):
        if predecessor:
            predecessor.jobs.hand_over(controller.jobs)
        try:
            async with duty.run_duties(controller.duties()):
                yield controller
        finally:
            await controller.renditions.close()
            await controller.callbacks.close()


async def _assemble(topology: Topology, database: Database, store: Store, first_token: str) -> Controller:
    await database.write(schema.prepare)
    await store_pairing.bind(database, store)
    access, templates = Access(database), Templates(database)
    await access.start(first_token)
    await templates.start()
    key = await database.write(settings.first_value, "key", secrets.token_hex())
    admission = Admission(topology, access, templates, store, bytes.fromhex(key), await database.read(jobs.last_id))
    await database.write(settings.pin, admission.catalogue.definitions)
    callbacks = Callbacks(topology.declared.callbacks, database, topology.declared.http.base_url)
    definitions = admission.catalogue.with_effects(await database.read(jobs.definitions))
    root = RootNode(topology, definitions, database, store, callbacks)
    job_service = Jobs(database, store, topology.declared.limits, access, admission, root, callbacks)
    services = JobServices(topology, database, store, access, templates, admission, callbacks, root, job_service)
    retention = Retention(services)
    reviews, renditions, windows, metrics = (
        Reviews(services),
        Renditions(services, retention),
        ExecutionWindows(services),
        Metrics(services),
    )
    for part in reviews, renditions, windows, metrics, job_service:
        await part.start()
    return Controller(
        **vars(services),
        reviews=reviews,
        renditions=renditions,
        intakes=_intakes(services, renditions),
        windows=windows,
        timetables=Timetables(services),
        metrics=metrics,
        retention=retention,
    )


def _intakes(services: JobServices, renditions: Renditions) -> list[PollingService]:
    return [
        FolderService(services, section)
        if isinstance(section, FolderSection)
        else QueueService(services, section, renditions)
        for section in services.topology.declared.intake
    ]
