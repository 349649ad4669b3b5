"""The flows that callers may send, and the definitions that jobs are pinned to."""

from hashlib import sha256
from itertools import product

import msgspec
from msgspec.structs import replace

from ...model.document import Value
from ...model.failure import Fault, suggest
from ...model.flow import Flow, Per, Rule, Stage
from ...topology.flows import Signature, effects_of
from ...topology.tree import Topology

_FETCH = Stage("fetch", "fetch", when=Rule("source != ''", {"source": ""}), per=Per(1, "document"), attempts=10)
_DELIVERY: dict[str, Value] = {name: f"${name}" for name in ("deliver", "filename", "job-id", "cmd-id")}
_DELIVER = Stage("deliver", "deliver", _DELIVERY, attempts=10, alone="")


class Catalogue:
    """Each flow has four definitions: with and without fetching its inputs first, and delivering its results last."""

    def __init__(self, topology: Topology) -> None:
        self._signatures = topology.commands
        self._offers = topology.root.offers
        self._names = {name.lower(): name for name in topology.commands}
        self._ids: dict[tuple[str, bool, bool], str] = {}
        self.definitions: dict[str, Flow] = {}
        for (name, signature), fetch, deliver in product(topology.commands.items(), (False, True), (False, True)):
            assert signature.flow
            fetches = fetch and not signature.object_uses  # Such a flow fetches the file itself, if it needs it.
            flow = Flow((_FETCH,) * fetches + signature.flow.stages + (_DELIVER,) * deliver, signature.flow.params)
            key = self._ids[name, fetch, deliver] = sha256(msgspec.json.encode(flow, order="sorted")).hexdigest()[:16]
            self.definitions[key] = flow

    def find(self, typed: str) -> tuple[str, Signature]:
        name = typed if typed in self._signatures else self._names.get(typed.strip().lower())
        if not name:
            raise Fault("unknown-flow", f"There is no flow '{typed}'.", suggest(typed, self._signatures))
        return name, self._signatures[name]

    def definition(self, name: str, fetch: bool, deliver: bool) -> str:
        return self._ids[name, fetch, deliver]

    def with_effects(self, pinned: dict[str, Flow]) -> dict[str, Flow]:
        """The definitions, with the side effects that their operations declare now, whenever they were pinned."""

        def declared(stage: Stage) -> Stage:
            targets = [self._offers[name] for name in (stage.run, stage.fallback) if name in self._offers]
            return replace(stage, effects=effects_of(stage.params, targets))

        return {key: replace(flow, stages=tuple(map(declared, flow.stages))) for key, flow in pinned.items()}
