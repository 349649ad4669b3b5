"""The flows that callers may send, and the definitions that jobs are pinned to."""

from hashlib import sha256
from itertools import product

import msgspec
from msgspec.structs import replace

from ...model.document import Value
from ...model.failure import Fault, suggest
from ...model.flow import Flow, Per, Rule, Stage, Timeout
from ...topology.flows import Signature, effects_of
from ...topology.tree import Topology

_FETCH = Stage("fetch", "fetch", when=Rule("source != ''", {"source": ""}), per=Per(1, "document"), attempts=10)
_DELIVERY: dict[str, Value] = {name: f"${name}" for name in ("deliver", "filename", "job-id", "cmd-id")}
_DELIVER = Stage("deliver", "deliver", _DELIVERY, attempts=10, alone="")

_QUICK = (Timeout(120),)
TRANSIENT_FLOWS = {
    "identify-object": Flow((Stage("identify", "identify", timeouts=_QUICK, attempts=1),)),
    "render-page": Flow((Stage("render", "render", {"width": "$width"}, timeouts=_QUICK, attempts=1),)),
}
"""The flows of transient jobs. Callers cannot send them."""


class Catalogue:
    """Each flow has four definitions: with or without a first stage that fetches, and a last stage that delivers."""

    def __init__(self, topology: Topology) -> None:
        self._signatures = topology.commands
        self._offers = topology.root.offers
        self._names = {name.lower(): name for name in topology.commands}
        self._ids: dict[tuple[str, bool, bool], str] = {}
        self.definitions: dict[str, Flow] = {}
        self.transient = {name: self._add(flow) for name, flow in TRANSIENT_FLOWS.items()}
        """The id of each transient flow's definition."""
        for (name, signature), fetch, deliver in product(topology.commands.items(), (False, True), (False, True)):
            assert signature.flow
            fetches = fetch and not signature.object_uses  # Such a flow fetches the file itself, if it needs it.
            flow = Flow((_FETCH,) * fetches + signature.flow.stages + (_DELIVER,) * deliver, signature.flow.params)
            self._ids[name, fetch, deliver] = self._add(flow)

    def _add(self, flow: Flow) -> str:
        key = sha256(msgspec.json.encode(flow, order="sorted")).hexdigest()[:16]
        self.definitions[key] = flow
        return key

    def find(self, typed: str) -> tuple[str, Signature]:
        """Returns the flow's name and signature. Letter case and surrounding spaces do not matter."""
        name = typed if typed in self._signatures else self._names.get(typed.strip().lower())
        if not name:
            raise Fault("unknown-flow", f"There is no flow '{typed}'.", suggest(typed, self._signatures))
        return name, self._signatures[name]

    def definition(self, name: str, fetch: bool, deliver: bool) -> str:
        return self._ids[name, fetch, deliver]

    def with_effects(self, pinned: dict[str, Flow]) -> dict[str, Flow]:
        """Returns the definitions with the side effects that their operations declare in this topology."""

        def declared(stage: Stage) -> Stage:
            targets = [self._offers[name] for name in (stage.run, stage.fallback) if name in self._offers]
            return replace(stage, effects=effects_of(stage.params, targets))

        return {key: replace(flow, stages=tuple(map(declared, flow.stages))) for key, flow in pinned.items()}
