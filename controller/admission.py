"""Checks a command and turns it into the record of a job."""

import hmac
import re
import time
from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import msgspec

from ..model.command import JOB_PARAMETERS, Command, Input, JobParams
from ..model.document import Document, Value
from ..model.failure import Fault, suggest
from ..model.naming import check_pattern
from ..topology.flows import Signature
from ..topology.parameters import Parameter, parameters_of
from ..topology.tree import Topology
from .access import Access, Requester
from .catalogue import Catalogue
from .database.records import JobRecord, StoredCommand
from .templates import Templates
from .views import public_id

SYNC_RANK = 10_000
"""Added to the priority of a job whose caller waits, which puts it ahead of all whose callers do not."""

_JOB = parameters_of(JobParams)
_CMD_ID = re.compile(r"[^\x00-\x1f]{1,255}")


class Admitted(NamedTuple):
    job: JobRecord
    options: JobParams
    secrets: dict[str, str]


class Admission:
    def __init__(self, topology: Topology, access: Access, templates: Templates, key: bytes, last_id: int) -> None:
        self.catalogue = Catalogue(topology)
        self._declared = topology.declared
        self._access = access
        self._templates = templates
        self._key = key
        self._last_id = last_id
        self.amendments: list[Callable[[JobRecord], None]] = []
        """Each may change a new job before it is recorded, or refuse it with a `Fault`."""

    def admit(self, command: Command, requester: Requester) -> Admitted:
        flow, signature = self.catalogue.find(command.flow)
        options, params = _read_params(command.params, flow, signature)
        self._access.require(requester, "submitter", options.project)
        if command.cmd_id is not None and not _CMD_ID.fullmatch(command.cmd_id):
            raise Fault("bad-command", "A CmdId is 1 to 255 characters on one line.", "Shorten it.")
        self._check_places(options)
        inputs = command.inputs
        if options.source or options.key:
            inputs = [*inputs, Input("", source=options.source, key=options.key)]
        if not inputs and "probe" not in signature.leaves:
            raise Fault("no-input", f"'{flow}' was sent nothing to work on.", "Add a file, or content.")
        documents = self._documents(inputs, command.cmd_id, options.project) if inputs else []
        masks, secrets = self._mask(params, signature)
        fetch = any(each.source for each in inputs)
        stored = StoredCommand(
            self.catalogue.definition(flow, fetch, bool(options.deliver)),
            params,
            masks,
            documents,
            options.priority,
            options.callback,
            options.filename,
            options.cache == "refresh",
            command.exempt,
        )
        if command.cmd_id:
            stored.fingerprint = _fingerprint(flow, stored, options, signature)
        self._last_id = job = max(self._last_id + 1, time.time_ns() // 1000)
        if options.deliver:
            params |= {"deliver": options.deliver, "filename": options.filename}
            params |= {"job-id": public_id(job), "cmd-id": command.cmd_id or ""}
        if "template" in signature.parameters:
            named = str(params.get("template", signature.parameters["template"].default))
            stored.documents = self._templates.pin(documents, options.project, named)
        rank = options.priority + SYNC_RANK * (options.mode == "sync")
        record = JobRecord(job, options.project, requester.name, flow, rank, command.cmd_id, "queued", stored)
        for amend in self.amendments:
            amend(record)
        return Admitted(record, options, secrets)

    def renew_secrets(self, job: JobRecord, typed: list[tuple[str, str]]) -> dict[str, str]:
        """Put newly given secrets into a job's command. Those that it had before must be among them."""
        flow, signature = self.catalogue.find(job.flow)
        params = read_params(typed, flow, {name: each for name, each in signature.parameters.items() if each.secret})
        for name in set(job.command.masks) - params.keys():
            raise Fault("bad-parameter", f"'{name}' was erased when the job ended.", "Give it again with the retry.")
        job.command.masks, secrets = self._mask(params, signature)
        job.command.params |= params
        return secrets

    def _mask(self, params: dict[str, Value], signature: Signature) -> tuple[list[str], dict[str, str]]:
        """Put an HMAC in the place of each secret. Returns their names, and the secrets by their HMACs."""
        names = [name for name, value in params.items() if value and signature.parameters[name].secret]
        secrets: dict[str, str] = {}
        for name in names:
            secret = str(params[name])
            mask = params[name] = "hmac:" + hmac.new(self._key, secret.encode(), sha256).hexdigest()
            secrets[mask] = secret
        return names, secrets

    def _check_places(self, options: JobParams) -> None:
        if options.callback:
            _granted("callback", options.callback, self._declared.callbacks, options.project)
        if options.deliver:
            _granted("target", options.deliver, self._declared.targets, options.project)
        if options.filename:
            check_pattern(options.filename)

    def _documents(self, inputs: list[Input], cmd_id: str | None, project: str) -> list[Document]:
        assets = {f"assets/{each.name}": each.file for each in inputs if each.asset}
        if any(each.asset and (each.source or not each.name) for each in inputs):
            raise Fault("bad-command", "An asset is sent with the command, and has a name.", "Send it by its name.")
        if len(assets) < sum(each.asset for each in inputs):
            raise Fault("bad-command", "Two assets have the same name.", "Rename one.")
        uses = len(assets) * (len(inputs) - len(assets))
        self._declared.limits.enforce("asset_uses", uses, "The number of inputs times the number of assets")
        documents: list[Document] = []
        for number, each in enumerate((each for each in inputs if not each.asset), 1):
            facts: dict[str, Value] = {}
            if each.source or each.key:
                _granted("source", each.source, self._declared.sources, project)
                if not each.key:
                    raise Fault("bad-command", f"The input from '{each.source}' has no key.", "Add 'key'.")
                facts = {"source": each.source, "key": each.key}
            name = PurePosixPath((each.name or each.key).replace("\\", "/")).name or f"{cmd_id or 'content'}.xml"
            if not each.source:
                self._declared.limits.enforce("file_bytes", each.file.size, f"'{name}'")
            documents.append(Document((str(number),), name, each.file, None, facts, assets))
        if not documents:
            raise Fault("no-input", "The command has assets, but nothing to work on.", "Add a file, or content.")
        return documents


def read_params(typed: Iterable[tuple[str, str]], flow: str, known: Mapping[str, Parameter]) -> dict[str, Value]:
    """An empty value, as forms send for a field left blank, is the same as none."""
    values: dict[str, Value] = {}
    for spelled, text in typed:
        name = spelled if spelled in known else spelled.strip().lower().replace("_", "-")
        if name not in known:
            raise Fault("unknown-parameter", f"'{flow}' has no parameter '{spelled}'.", suggest(name, known))
        if text if known[name].secret else text.strip():
            value = known[name].read(name, text)
            if values.setdefault(name, value) != value:
                raise Fault("bad-parameter", f"'{name}' is given twice, with different values.", "Give it once.")
    return values


def _read_params(typed: list[tuple[str, str]], flow: str, signature: Signature) -> tuple[JobParams, dict[str, Value]]:
    values = read_params(typed, flow, {**_JOB, **signature.parameters}) if typed else {}
    options = {name: values.pop(name) for name in JOB_PARAMETERS & values.keys()}
    return msgspec.convert(options, JobParams), values


def _granted(kind: str, name: str, declared: Mapping[str, Any], project: str) -> None:
    granted = [each for each, place in declared.items() if project in place.projects]
    if name not in granted:
        raise Fault(f"unknown-{kind}", f"The project '{project}' has no {kind} '{name}'.", suggest(name, granted))


def _fingerprint(flow: str, stored: StoredCommand, options: JobParams, signature: Signature) -> str:
    params = {name: value for name, value in stored.params.items() if value != signature.parameters[name].default}
    asked = (options.project, options.priority, options.callback, options.cache, options.deliver, options.filename)
    return sha256(msgspec.msgpack.encode((flow, params, stored.documents, asked), order="sorted")).hexdigest()[:32]
