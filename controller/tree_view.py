"""The declared tree, with what each device last said of itself."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..model.messages import Status, below
from ..model.tree import DeviceView
from ..topology.tree import Device, Topology


def tree_view(topology: Topology, statuses: Mapping[str, Status]) -> DeviceView:
    root = _view(topology.root, "", statuses)
    return replace(root, name="controller", operations=list(topology.commands))


def _view(device: Device, path: str, statuses: Mapping[str, Status]) -> DeviceView:
    status = statuses.get(path) or Status(path, "gone", slots=device.slots)
    children: list[DeviceView] = []
    for child in device.children:
        first = below(path, child.name) if path else child.name
        replicas = [each for each in statuses if each.rpartition("#")[0] == first and "/" not in each[len(first) :]]
        paths = [first, *replicas] if first in statuses or not replicas else replicas
        children += (_view(child, each, statuses) for each in paths)
    return DeviceView(
        path.rpartition("/")[2],
        path,
        device.host,
        device.function.name if device.function else None,
        status.state,
        sorted(device.labels),
        list(device.offers if device.function else device.flows),
        status.slots,
        status.busy,
        status.engines,
        tuple(replace(queue, jobs=()) for queue in status.queues),  # Those may be another project's.
        status.note,
        children,
    )
