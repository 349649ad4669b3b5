"""The tree of devices and its flows, as the API shows them."""

from typing import Literal

from msgspec import Struct

from .document import Value
from .messages import Queue


class DeviceView(Struct):
    name: str
    path: str
    host: str
    function: str | None
    state: Literal["ready", "draining", "unusable", "gone"]
    labels: list[str]
    operations: list[str]
    slots: int
    busy: int
    engines: tuple[int, ...]
    queues: tuple[Queue, ...]
    note: str
    devices: "list[DeviceView]"


class ParameterView(Struct):
    name: str
    default: Value
    choices: tuple[Value, ...]
    secret: bool
    help: str


class FlowView(Struct):
    name: str
    help: str
    stages: list[str]
    parameters: list[ParameterView]
