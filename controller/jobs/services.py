"""The parts of the controller that its other services may use. `Controller` in app.py provides them."""

from typing import Protocol

from ...storage.store import Store
from ...topology.tree import Topology
from ..access import Access
from ..database.connection import Database
from .admission import Admission
from .callbacks import Callbacks
from .control import JobControl
from .lookup import JobLookup
from .root_node import RootNode
from .submission import Submission
from .templates import Templates


class JobServices(Protocol):
    topology: Topology
    database: Database
    store: Store
    access: Access
    templates: Templates
    admission: Admission
    callbacks: Callbacks
    root: RootNode
    jobs: JobLookup
    submission: Submission
    control: JobControl
