"""The parts of the controller that carry a job from door to ending, on which its other services build."""

from dataclasses import dataclass

from ..storage.store import Store
from ..topology.tree import Topology
from .access import Access
from .admission import Admission
from .callbacks import Callbacks
from .database.connection import Database
from .jobs import Jobs
from .root import Root
from .templates import Templates


@dataclass(frozen=True)
class Core:
    topology: Topology
    database: Database
    store: Store
    access: Access
    templates: Templates
    admission: Admission
    callbacks: Callbacks
    root: Root
    jobs: Jobs
