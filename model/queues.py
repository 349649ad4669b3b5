"""The load on each operation over the whole tree, as the API shows it."""

from msgspec import Struct


class QueueView(Struct):
    """Times are in seconds. Rates and means cover the last minute."""

    operation: str
    stages: list[str]
    """The stages that run the operation, each as `flow/stage`."""
    devices: list[str]
    """The function devices that perform it. The list is empty for a logical device's flow."""
    depth: int
    oldest_wait: float
    stuck: str
    """What its tasks are waiting for, if no connected device can take them."""
    slots: int
    busy: int
    rate: float
    """Tasks per second."""
    mean_wait: float
    mean_run: float
    load: float
    """The fraction of its slots' time that it uses."""
    batched: bool
    """True if its tasks have had several documents that could have been separate tasks."""
    bottleneck: bool = False
    advice: str = ""
