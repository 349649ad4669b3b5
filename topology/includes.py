"""Builds flows from other flows: the stage `{include: NAME}` stands for all the stages of the flow NAME.

Included stages use the parameters of the flow that includes them. A flow marked `internal` exists only to be included.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..model.failure import suggest
from .reader import YamlNode
from .sections import build


def expand_includes(flows: Mapping[str, YamlNode]) -> dict[str, YamlNode]:
    """Returns the flows that are not internal, each with the included stages in place of its `include` stages."""
    expanded: dict[str, YamlNode] = {}
    for name, flow in flows.items():
        keys = flow.value if isinstance(flow.value, dict) else {}
        if "internal" in keys and build(keys["internal"], bool, "'internal'"):
            continue
        stages = replace(flow.at("stages"), value=list(_stages(flows, (name,))))
        if "stages" in keys:
            expanded[name] = replace(flow, value=keys | {"stages": stages})
        else:  # Anything but a list is a mistake, which is reported when the flow is read.
            expanded[name] = stages if isinstance(flow.value, list) else flow
    return expanded


def _stages(flows: Mapping[str, YamlNode], path: tuple[str, ...]) -> Iterator[YamlNode]:
    """Yields the stages of the last flow in `path`. Each flow in `path` includes the next."""
    for stage in flows[path[-1]].at("stages").items():
        if not (isinstance(stage.value, dict) and "include" in stage.value):
            yield stage
            continue
        name = stage.value["include"].scalar("'include'")
        if len(stage.value) > 1:
            stage.refuse("A stage with 'include' takes no other keys.", f"Put them on the stages of '{name}'.")
        if name not in flows:
            stage.refuse(f"There is no flow '{name}' to include.", suggest(name, flows))
        if name in path:
            stage.refuse(f"The flow '{name}' includes itself.", "Remove this stage.")
        yield from _stages(flows, (*path, name))
