"""Checks a command and turns it into the record of a job."""

import re
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from secrets import token_hex
from typing import NamedTuple

from msgspec.structs import replace

from ...model.assets import JobAssets
from ...model.command import Command, Input, JobParams
from ...model.document import Blob, Document, Value
from ...model.failure import Fault
from ...model.job import public_id
from ...model.keys import content_key
from ...model.naming import check_pattern
from ...storage.store import Store
from ...topology.checks import require_granted
from ...topology.flows import Signature
from ...topology.tree import Topology
from ..access import Access, Requester
from ..database import flows, jobs, settings
from ..database.connection import Database
from ..database.records import JobRecord, StoredCommand
from .catalogue import Catalogue
from .inputs import read_assets, read_documents
from .params import mask_secrets, read_params, read_secrets
from .templates import Templates

SYNC_RANK = 10_000
"""Added to the priority of a job whose caller waits, which puts it ahead of its project's other jobs."""

_CMD_ID = re.compile(r"[^\x00-\x1f]{1,255}")
_FEW_ASSET_USES = 2000


class AdmittedJob(NamedTuple):
    job: JobRecord
    options: JobParams
    secrets: dict[str, str]


class Admission:
    def __init__(
        self, topology: Topology, database: Database, store: Store, access: Access, templates: Templates
    ) -> None:
        self.catalogue = Catalogue(topology)
        self._topology = topology
        self._access = access
        self._templates = templates
        self._store = store
        self._database = database
        self._mask_key = b""
        self._last_id = 0
        self.on_admit: list[Callable[[JobRecord], None]] = []
        """Each of these may change a new job before it is stored, or refuse it with a `Fault`."""

    async def start(self) -> None:
        self._mask_key = bytes.fromhex(await self._database.write(settings.get_or_create, "key", token_hex()))
        self._last_id = await self._database.read(jobs.last_id)
        await self._database.write(flows.save, self.catalogue.definitions)

    def admit(self, command: Command, requester: Requester) -> AdmittedJob:
        flow, signature = self.catalogue.find(command.flow)
        options, params = read_params(command.params, flow, signature)
        self._access.require(requester, "submitter", options.project)
        if command.cmd_id is not None and not _CMD_ID.fullmatch(command.cmd_id):
            raise Fault("bad-command", "A CmdId must have 1 to 255 characters on one line.", "Shorten it.")
        self._check_delivery(options)
        inputs = command.inputs
        if options.source or options.key:
            inputs = [*inputs, Input("", source=options.source, key=options.key)]
        if not inputs and signature.needs_input:
            raise Fault("no-input", f"'{flow}' was sent nothing to work on.", "Add a file, or content.")
        masks, secrets = mask_secrets(params, signature, self._mask_key)
        assets = read_assets(inputs) if inputs else {}
        stored = StoredCommand(
            definition=self.catalogue.definition(flow, any(each.source for each in inputs), bool(options.deliver)),
            params=params,
            masks=masks,
            documents=read_documents(inputs, command.cmd_id, options.project, self._topology) if inputs else [],
            priority=options.priority,
            callback=options.callback,
            filename=options.filename,
            refresh=options.cache == "refresh" or signature.refresh,
            exempt=command.exempt,
        )
        if command.cmd_id:
            stored.fingerprint = _fingerprint(flow, stored, assets, options, signature)
        job = JobRecord(
            id=self._next_id(),
            project=options.project,
            requester=requester.name,
            flow=flow,
            rank=options.priority + (SYNC_RANK if options.mode == "sync" else 0),
            cmd_id=command.cmd_id,
            state="queued",
            command=stored,
        )
        self._complete(job, assets, options, signature)
        return AdmittedJob(job, options, secrets)

    def admit_transient(self, project: str, flow: str, document: Document, params: dict[str, Value]) -> JobRecord:
        """Returns the record of a transient job. The controller builds its command, so that needs no checks."""
        command = StoredCommand(self.catalogue.transient[flow], params, documents=[document])
        return JobRecord(self._next_id(), project, "", flow, SYNC_RANK, None, "running", command)

    def renew_secrets(self, job: JobRecord, given: list[tuple[str, str]]) -> dict[str, str]:
        """Puts the secrets of a retry into the job's command. They must include every secret that it had before."""
        flow, signature = self.catalogue.find(job.flow)
        params = read_secrets(given, flow, signature)
        if erased := next((name for name in job.command.masks if name not in params), None):
            raise Fault("bad-parameter", f"'{erased}' was erased when the job ended.", "Give it again with the retry.")
        job.command.masks, secrets = mask_secrets(params, signature, self._mask_key, job.command.params)
        job.command.params |= params
        return secrets

    def _next_id(self) -> int:
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        return self._last_id

    def _complete(self, job: JobRecord, sent: dict[str, Blob], options: JobParams, signature: Signature) -> None:
        """Adds what the controller decides. None of it is in the fingerprint, since a repeat may get other values."""
        stored = job.command
        if options.deliver:
            stored.params |= {"deliver": options.deliver, "filename": options.filename}
            stored.params |= {"job-id": public_id(job.id), "cmd-id": job.cmd_id or ""}
        templates: dict[str, Blob] = {}
        if signature.templates:
            templates = self._templates.pin(job.project, _template_names(signature, stored.params))
            today = datetime.now(UTC).date().isoformat()  # A letter shows this day, however late it is typeset.
            stored.documents = [each.with_facts(accepted_on=today) for each in stored.documents]
        if sent or templates:
            assets = JobAssets(sent, templates)
            stored.assets, stored.asset_files = self._store.put(assets.manifest()), list(assets.files)
        for listener in self.on_admit:
            listener(job)

    def _check_delivery(self, options: JobParams) -> None:
        if options.callback:
            require_granted("callback", options.callback, self._topology.declared.callbacks, options.project)
        if options.deliver:
            require_granted("target", options.deliver, self._topology.declared.targets, options.project)
        if options.filename:
            check_pattern(options.filename)


def _template_names(signature: Signature, params: Mapping[str, Value]) -> set[str]:
    return {
        str(params.get(name[1:], signature.parameters[name[1:]].default)) if name.startswith("$") else name
        for name in signature.templates
    }


def _fingerprint(
    flow: str, stored: StoredCommand, assets: dict[str, Blob], options: JobParams, signature: Signature
) -> str:
    """Returns a hash of everything that the caller asked for. It is stored, so its inputs must never change."""
    params = {name: value for name, value in stored.params.items() if value != signature.parameters[name].default}
    choices = (options.project, options.priority, options.callback, options.cache, options.deliver, options.filename)
    annexes = {f"assets/{name}": file for name, file in assets.items()}
    # Assets are hashed as annexes of every document, or only of the first if that would take quadratic time.
    is_cheap = len(assets) == 1 or len(assets) * len(stored.documents) <= _FEW_ASSET_USES
    count = len(stored.documents) if is_cheap else 1
    documents = [replace(each, annexes=annexes) for each in stored.documents[:count]] + stored.documents[count:]
    return content_key(flow, params, documents, choices)
