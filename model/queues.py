"""How the work of each operation is getting on, over the whole tree."""

from msgspec import Struct


class QueueView(Struct):
    """Times are seconds. Rates and means are those of the last minute."""

    operation: str
    stages: list[str]
    """The stages that run it, each as `flow/stage`."""
    devices: list[str]
    """The function devices that perform it. A logical device's flow has none."""
    depth: int
    oldest_wait: float
    stuck: str
    """What its tasks wait for, if no connected device could take them."""
    slots: int
    busy: int
    rate: float
    """Tasks a second."""
    mean_wait: float
    mean_run: float
    load: float
    """The share of its slots' time that it takes."""
    batched: bool
    """Its tasks have held several documents that could have been apart."""
    bottleneck: bool = False
    advice: str = ""
