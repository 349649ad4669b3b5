"""Builds the controller from its parts, connects the parts to each other, and keeps them running."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress

from ..devices import duty
from ..devices.duty import Duty
from ..devices.manager import DeviceManager
from ..model.failure import Fault
from ..model.flow import Flow
from ..storage.store import Store
from ..topology.intake import FolderSection
from ..topology.tree import Topology
from .access import Access
from .cache.cache import Cache
from .cache.stage_cache import StageCache
from .cache.stage_identity import StageIdentity
from .database import flows, schema, store_pairing
from .database.connection import Database
from .doors.folder.service import FolderService
from .doors.queue.service import QueueService
from .doors.timetable.service import Timetables
from .jobs.admission import Admission
from .jobs.callbacks import Callbacks
from .jobs.control import JobControl
from .jobs.lookup import JobLookup
from .jobs.retention import Retention
from .jobs.root_node import RootNode
from .jobs.submission import Submission
from .jobs.templates import Templates
from .jobs.windows import ExecutionWindows
from .metrics import Metrics
from .renditions.service import Renditions
from .reviews.service import Reviews


class Controller:
    def __init__(self, topology: Topology, database: Database, store: Store, stored_flows: dict[str, Flow]) -> None:
        declared = topology.declared
        self.topology = topology
        self.database = database
        self.store = store

        # These parts carry a job from its admission to its end. `JobServices` lists them.
        self.access = Access(database)
        self.templates = Templates(database, topology.shipped_templates())
        self.admission = Admission(topology, database, store, self.access, self.templates)
        self.callbacks = Callbacks(declared.callbacks, database, declared.http.base_url)
        catalogue = self.admission.catalogue
        definitions = catalogue.with_effects(catalogue.definitions | stored_flows)
        self.root = RootNode(topology, definitions, database, store, self.callbacks)
        self.jobs = JobLookup(database, self.access, self.root)
        self.submission = Submission(database, declared.limits, self.access, self.admission, self.root, self.jobs)
        self.control = JobControl(database, self.admission, self.callbacks, self.root, self.jobs)

        # These parts build on the ones above.
        self.retention = Retention(self)
        self.reviews = Reviews(self)
        self.cache = Cache(database, store, declared.renditions.size)
        self.stage_cache = StageCache(self.root.device, self.cache, declared.retention, self.retention.interval)
        self.renditions = Renditions(self, self.cache, self.retention)
        self.windows = ExecutionWindows(self)
        self.timetables = Timetables(self)
        self.metrics = Metrics(self)
        self.intakes = [
            FolderService(self, section)
            if isinstance(section, FolderSection)
            else QueueService(self, section, self.renditions)
            for section in declared.intake
        ]

        self._connect_interceptors()
        self._connect_listeners()

    def _connect_interceptors(self) -> None:
        """The root node offers each task to these in order. If none takes it, it goes to the cache or a device."""
        self.root.device.node.interceptors = [
            # The windows come first, because a job outside its windows must make no progress of any kind.
            self.windows,
            # These two answer operations that no device can do.
            self.reviews.stage,
            self.renditions.interceptor,
        ]
        if self.topology.declared.renditions.cache:
            self.stage_cache.connect(StageIdentity(self.topology))

    def _connect_listeners(self) -> None:
        """The listeners of an event are called in order, but none of them depends on another."""
        self.admission.on_admit = [self.renditions.job_admitted, self.windows.job_admitted, self.metrics.job_admitted]
        self.root.on_step = [self.metrics.step_reported]
        self.root.on_ended = [
            self.jobs.job_ended,
            self.reviews.stage.job_ended,
            self.renditions.job_ended,
            self.metrics.job_ended,
            *(intake.job_ended for intake in self.intakes),
        ]
        queues = [intake for intake in self.intakes if isinstance(intake, QueueService)]
        self.renditions.operations.on_ocr = [queue.ocr_started for queue in queues]
        self.access.on_priorities_changed = [self.root.set_priorities]
        self.access.on_project_removed = [self.windows.project_removed]

    async def start(self, first_token: str) -> None:
        """Loads each part's state from the database."""
        await self.access.start(first_token)
        for part in self.templates, self.admission, self.renditions, self.windows, self.root.backlog:
            await part.start()

    def duties(self) -> list[Duty]:
        """Lists the controller's background work. The device manager has its own duties, for the host's devices."""
        return [
            self.root.backlog.duty,
            self.root.journal.duty,
            *self.callbacks.duties,
            self.reviews.stage.duty,
            self.cache.duty,
            self.stage_cache.duty,
            self.stage_cache.expiry,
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
        """Lets the running tasks finish, and records them. Jobs that are accepted meanwhile wait in the database."""
        await self.root.drain(self.topology.declared.drain)
        with suppress(Fault):
            await self.root.journal.flush()

    def check_successor(self, topology: Topology) -> None:
        """Refuses a new topology that lacks an operation which the flow of a running job needs."""
        dropped = self.topology.root.offers.keys() - topology.root.offers.keys()
        if needed := dropped & self.root.device.node.operations_in_use():
            message = f"Running jobs need '{min(needed)}', which the new topology does not offer."
            raise Fault("bad-topology", message, "Let them end or cancel them, or keep a device for it.")


@asynccontextmanager
async def running(
    manager: DeviceManager, database: Database, first_token: str, predecessor: Controller | None = None
) -> AsyncGenerator[Controller]:
    """Runs a controller and the devices of its host. After a reload, it takes over its predecessor's callers."""
    await store_pairing.check(database, manager.store)  # A migration must not write to the wrong store.
    await database.write(schema.prepare, manager.store)
    await store_pairing.bind(database, manager.store)
    controller = Controller(manager.topology, database, manager.store, await database.read(flows.load))
    await controller.start(first_token)
    if predecessor:
        controller.jobs.waiters = predecessor.jobs.waiters
    async with manager.running(controller.root.device):
        if predecessor:
            predecessor.root.backlog.hand_over(controller.root.backlog)
            predecessor.submission.hand_over(controller.submission)
        try:
            async with duty.run_duties(controller.duties()):
                yield controller
        finally:
            controller.renditions.interceptor.close()
            with suppress(Fault):  # If an entry is lost, its work is only done again.
                await controller.cache.flush()
            await controller.callbacks.close()
