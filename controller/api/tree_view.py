"""Describes the declared tree of devices, with the status that each device last reported."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from ...model.messages import Status
from ...model.naming import natural_order
from ...model.tree import DeviceView
from ...topology.tree import Device, Topology


def tree_view(topology: Topology, statuses: Mapping[str, Status]) -> DeviceView:
    root = _view(topology.root, "", statuses)
    return replace(root, name="controller", operations=list(topology.commands))


def _view(device: Device, path: str, statuses: Mapping[str, Status]) -> DeviceView:
    status = statuses.get(path) or Status(path, "gone", slots=device.slots)
    children = [
        _view(child, each, statuses)
        for child in device.children
        for each in _with_replicas(f"{path}/{child.name}".removeprefix("/"), statuses)
    ]
    return DeviceView(
        name=path.rpartition("/")[2],
        path=path,
        host=device.host,
        function=device.function.name if device.function else None,
        state=status.state,
        labels=sorted(device.labels),
        operations=list(device.offers if device.function else device.flows),
        slots=status.slots,
        busy=status.busy,
        engines=status.engines,
        # The ids of the waiting jobs are left out, because those may belong to another project.
        queues=tuple(replace(queue, jobs=frozenset()) for queue in status.queues),
        note=status.note,
        devices=children,
    )


def _with_replicas(path: str, statuses: Mapping[str, Status]) -> list[str]:
    """Returns the paths of a declared device's connected replicas, or its own path if none is connected."""
    replica = re.compile(re.escape(path) + r"(#\d+)?")
    return sorted(filter(replica.fullmatch, statuses), key=natural_order) or [path]
