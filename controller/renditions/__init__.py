"""The cache of the controller's stages, and the renditions of the sources' objects.

stages.py     answers a stage from the cache, or joins it to the same work (keys.py says what is the same)
desk.py       the flows `rendition`, `reset` (making.py, shelf.py) and `delete` (deleting.py)
previews.py   renditions by URL (links.py, statuses.py)
cache.py      what both keep, within its size limit
entries.py, objects.py   the two tables
"""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from ...model.failure import Fault
from ...model.renditions import ObjectStatus, Wanted
from ...topology.tree import Topology
from ..core import Core
from ..database import settings
from ..database.records import JobRecord
from . import objects, statuses
from .cache import Cache
from .deleting import Deleting
from .desk import RenditionDesk
from .keys import Keys
from .links import Links
from .making import Making, note_ending
from .objects import Address
from .previews import Previews, check_key
from .stages import StageDesk


class Renditions:
    links: Links

    def __init__(self, core: Core) -> None:
        self._core = core
        self.on_ocr: list[Callable[[str, ObjectStatus], None]] = []
        """Told the project and the object when OCR begins."""
        self._cache = Cache(core.database, core.store, core.topology.declared.renditions.most_bytes())
        self._stages = StageDesk(core.root.device, Keys(core.topology), self._cache, self._refreshes)
        self._making_flows = _flows_with(core.topology, "recall", "keep")
        self._own_flows = self._making_flows | _flows_with(core.topology, "forget")
        self._deleting = Deleting(core, self._cache, self._making_flows)
        making = Making(core, self._cache, self._stages.flaw_of, self.on_ocr)
        self._desk = RenditionDesk(core.root, making, self._deleting)
        flow = core.topology.commands.get("rendition")
        width = flow and flow.parameters.get("width")
        self.previews = Previews(core, self._cache, Wanted(width=int(width.default)) if width else Wanted())

    async def start(self) -> None:
        core = self._core
        self.links = Links(bytes.fromhex(await core.database.write(settings.first_value, "links", secrets.token_hex())))
        core.root.device.node.interceptors.append(self._desk)
        if core.topology.declared.renditions.cache:
            core.root.device.node.interceptors.append(self._stages)
        core.admission.amendments.append(self._amend)
        core.root.on_ended.append(self._ended)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for part in self._cache, self._stages, self._deleting:
                    group.create_task(part.run())
                with suppress(Fault):
                    for job in await self._core.database.read(objects.unheard_endings):
                        self._ended(job)
        finally:
            self._desk.close()

    async def recorded_statuses(self, project: str, source: str, keys: Sequence[str]) -> dict[str, ObjectStatus]:
        """As recorded, with no question to the source. Queued with the writes, so that it has every ending so far."""

        def query(connection: Connection) -> list[ObjectStatus]:
            return statuses.of(connection, objects.by_keys(connection, project, source, keys), self.previews.thumbnail)

        return {status.key: status for status in await self._core.database.write(query)}

    async def listing(self, after: Address, source: str, state: str, limit: int) -> list[ObjectStatus]:
        known = await self._core.database.write(objects.listed, after, source, state, limit)
        return await self._core.database.read(statuses.of, known, self.previews.thumbnail)

    def _refreshes(self, job: int) -> bool:
        resident = self._core.root.backlog.residents.get(job)
        return not resident or resident.job.command.refresh

    def _amend(self, job: JobRecord) -> None:
        if job.flow in self._own_flows:
            if len(job.command.documents) != 1 or "key" not in job.command.documents[0].facts:
                raise Fault("bad-command", f"'{job.flow}' takes one object of a source.", "Give 'source' and 'key'.")
            check_key(Address.of(job).key)
            job.command.refresh |= job.flow == "reset"

    def _ended(self, job: JobRecord) -> None:
        if job.state != "succeeded" and job.flow in self._making_flows:
            # Should the database be away, the next start makes up for it.
            self._core.database.write(note_ending, job).add_done_callback(lambda write: write.exception())


def _flows_with(topology: Topology, *operations: str) -> set[str]:
    flows = ((name, signature.flow) for name, signature in topology.commands.items())
    return {name for name, flow in flows if flow and any(stage.run in operations for stage in flow.stages)}
