"""The renditions of the sources' objects, and the cache that keeps them together with the results of stages.

objects.py       the table of objects, whose rows change as states.py says and are shown by statuses.py
operations.py    what the controller does itself in the flows `rendition` and `reset` (planner.py, steps.py) and in
                 `delete` (deletion.py)
previews.py      renditions by URL, and links.py without a token
"""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Connection

from ...devices.duty import Duty, ItemGuard, is_outage, report_unexpected
from ...model.failure import Fault
from ...model.job import public_id
from ...model.renditions import ObjectStatus, RenditionParams
from ...topology.tree import Topology
from ..cache.cache import Cache
from ..database import settings
from ..database.records import JobRecord
from ..jobs.retention import Retention
from ..jobs.services import JobServices
from . import objects, states, statuses
from .deletion import Deletion
from .links import Links
from .objects import Address
from .operations import Operations
from .planner import Planner
from .previews import Previews


class Renditions:
    links: Links

    def __init__(self, services: JobServices, cache: Cache, retention: Retention) -> None:
        topology = services.topology
        self._services = services
        self.on_ocr: list[Callable[[str, ObjectStatus], None]] = []
        """Told the project and the object when its OCR begins."""
        self._making_flows = _flows_that_run(topology, "recall", "keep")
        self._object_flows = self._making_flows | _flows_that_run(topology, "forget")
        self.deletion = Deletion(services, cache, retention, self._making_flows)
        planner = Planner(services, cache, self.on_ocr)
        self.operations = Operations(services.root, planner, self.deletion)
        self.previews = Previews(services, cache, _default_params(topology))
        self.object_states = Duty("object states", self._record_missed_endings)

    async def start(self) -> None:
        services = self._services
        self.links = Links(
            bytes.fromhex(await services.database.write(settings.get_or_create, "links", secrets.token_hex()))
        )

    def close(self) -> None:
        self.operations.close()

    async def recorded_statuses(self, project: str, source: str, keys: Sequence[str]) -> dict[str, ObjectStatus]:
        """With no question to the source. Queued with the writes, so that it has every ending so far."""

        def query(connection: Connection) -> list[ObjectStatus]:
            return statuses.of(connection, objects.by_keys(connection, project, source, keys), self.previews.defaults)

        return {status.key: status for status in await self._services.database.write(query)}

    async def listing(self, after: Address, source: str, state: str, limit: int) -> list[ObjectStatus]:
        records = await self._services.database.write(objects.listed, after, source, state, limit)
        return await self._services.database.read(statuses.of, records, self.previews.defaults)

    def job_admitted(self, job: JobRecord) -> None:
        if job.flow not in self._object_flows:
            return
        if len(job.command.documents) != 1 or "key" not in job.command.documents[0].facts:
            raise Fault("bad-command", f"'{job.flow}' takes one object of a source.", "Give 'source' and 'key'.")
        Address.of(job).check_key()
        if job.flow == "reset":
            job.command.refresh = True

    def job_ended(self, job: JobRecord) -> None:
        if job.state != "succeeded" and job.flow in self._making_flows:
            # Queued at once, so that whoever hears of the ending and then asks for the object's status sees it.
            write = self._services.database.write(states.record_ending, job)
            write.add_done_callback(partial(self._check_recorded, job.id))

    def _check_recorded(self, job: int, write: asyncio.Future[None]) -> None:
        if (error := write.exception()) and is_outage(error):
            self.object_states.wake()
        elif error:
            report_unexpected(error, "object states", job=public_id(job))

    async def _record_missed_endings(self) -> None:
        """Those that a crash or an outage kept from their objects' rows."""
        for job in await self._services.database.read(objects.unrecorded_endings):
            with ItemGuard("object states", job=public_id(job.id)):
                await self._services.database.write(states.record_ending, job)


def _flows_that_run(topology: Topology, *operations: str) -> set[str]:
    flows = ((name, signature.flow) for name, signature in topology.commands.items())
    return {name for name, flow in flows if flow and any(stage.run in operations for stage in flow.stages)}


def _default_params(topology: Topology) -> RenditionParams:
    flow = topology.commands.get("rendition")
    width = flow and flow.parameters.get("width")
    return RenditionParams(width=width.default) if width and isinstance(width.default, int) else RenditionParams()
