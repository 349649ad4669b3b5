"""`oakgall tree`."""

from collections.abc import Iterator

import typer

from ..model.tree import DeviceView
from . import show
from .connection import connect
from .options import Json, Url

app = typer.Typer()


@app.command()
def tree(url: Url = None, json: Json = False) -> None:
    """Show the devices, with their state and load."""
    root = connect(url).request(DeviceView, "GET", "/v1/tree")
    show.print_json_or_table(json, root, ("Device", "Host", "State", "Busy", "Waiting", "Offers"), _rows(root))


def _rows(device: DeviceView, branch: str = "", indent: str = "") -> Iterator[tuple[object, ...]]:
    """`branch` is drawn before the device's own name, and `indent` before the branches of its children."""
    busy = f"{device.busy}/{device.slots}" if device.function else ""
    waiting = sum(queue.depth for queue in device.queues) or ""
    yield branch + device.name, device.host, device.state, busy, waiting, device.note or ", ".join(device.operations)
    for child in device.devices:
        last = child is device.devices[-1]
        yield from _rows(child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "))
