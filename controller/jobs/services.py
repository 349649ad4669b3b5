"""The parts of the controller that carry a job from door to ending, on which its other services build."""

from dataclasses import dataclass

from ...storage.store import Store
from ...topology.tree import Topology
from ..access import Access
from ..database.connection import Database
from .admission import Admission
from .callbacks import Callbacks
from .root_node import RootNode
from .service import Jobs
from .templates import Templates


@dataclass(frozen=True)
class JobServices:
    topology: Topology
    database: Database
    store: Store
    access: Access
    templates: Templates
    admission: Admission
    callbacks: Callbacks
    root: RootNode
    jobs: Jobs
