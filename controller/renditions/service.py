"""The entry point to renditions. It also checks the jobs that work on objects, and records how they end."""

import asyncio
import secrets
from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection

from ...devices.duty import Duty, ItemGuard, is_outage, report_unexpected
from ...model.failure import Fault
from ...model.job import public_id
from ...model.renditions import ObjectStatus, RenditionParams
from ..cache.cache import Cache
from ..database import settings
from ..database.records import JobRecord
from ..jobs.retention import Retention
from ..jobs.services import JobServices
from . import objects, states
from .deletion import Deletion
from .interceptor import RenditionInterceptor
from .links import LinkSigner
from .objects import ObjectAddress
from .on_demand import OnDemandRenditions
from .operations import RenditionOperations
from .statuses import read_statuses


class Renditions:
    links: LinkSigner

    def __init__(self, services: JobServices, cache: Cache, retention: Retention) -> None:
        self._database = services.database
        self._flows = services.topology.commands
        self._storing_flows = {name: each.flow for name, each in self._flows.items() if "stores" in each.object_uses}
        self.operations = RenditionOperations(services, cache)
        self.deletion = Deletion(services, cache, retention, self._storing_flows)
        self.interceptor = RenditionInterceptor(services.root, self.operations, self.deletion)
        self.on_demand = OnDemandRenditions(services, cache, self._storing_flows.get("rendition"))
        self.object_states = Duty("object states", self._record_missed_jobs)

    async def start(self) -> None:
        key = await self._database.write(settings.get_or_create, "links", secrets.token_hex())
        self.links = LinkSigner(bytes.fromhex(key))

    async def recorded_statuses(self, project: str, source: str, keys: Sequence[str]) -> dict[str, ObjectStatus]:
        """Returns the statuses of objects by their keys, without asking the source."""

        def query(connection: Connection) -> list[ObjectStatus]:
            records = objects.by_keys(connection, project, source, keys)
            return read_statuses(connection, records, self.on_demand.defaults)

        # This read and the next are queued with the writes, so that they see every job that has ended so far.
        return {status.key: status for status in await self._database.write(query)}

    async def list_statuses(self, after: ObjectAddress, source: str, state: str, limit: int) -> list[ObjectStatus]:
        records = await self._database.write(objects.list_after, after, source, state, limit)
        return await self._database.read(read_statuses, records, self.on_demand.defaults)

    def job_admitted(self, job: JobRecord) -> None:
        if self._flows[job.flow].object_uses.isdisjoint({"stores", "deletes"}):
            return
        if len(job.command.documents) != 1 or "key" not in job.command.documents[0].facts:
            raise Fault("bad-command", f"'{job.flow}' takes one object of a source.", "Give 'source' and 'key'.")
        ObjectAddress.from_job(job).check_key()

    def job_ended(self, job: JobRecord) -> None:
        if job.state != "succeeded" and job.flow in self._storing_flows and not self._is_for_part(job):
            # The write is queued at once, so whoever sees the job end and then asks for the status gets the new one.
            write = self._database.write(states.record_unsuccessful_job, job)
            write.add_done_callback(partial(self._check_recorded, job.id))

    def _is_for_part(self, job: JobRecord) -> bool:
        """Returns whether the job works on only a part, whose failure does not change the state of the object."""
        return bool(RenditionParams.passed_by(self._storing_flows.get(job.flow), job.command.params).part)

    def _check_recorded(self, job: int, write: asyncio.Future[None]) -> None:
        if (error := write.exception()) and is_outage(error):
            self.object_states.wake()
        elif error:
            report_unexpected(error, "object states", job=public_id(job))

    async def _record_missed_jobs(self) -> None:
        """Records the failed and cancelled jobs that were not recorded because of a crash or an outage."""
        for job in await self._database.read(objects.unrecorded_unsuccessful_jobs):
            with ItemGuard("object states", job=public_id(job.id)):
                if not self._is_for_part(job):
                    await self._database.write(states.record_unsuccessful_job, job)
