"""The doors that the controller polls: jobs folders and queue tables. polling.py has what the two share."""

from ...topology.intake import FolderSection
from ..core import Core
from ..renditions import Renditions
from .folder.service import FolderService
from .polling import PollingService
from .queue.service import QueueService

__all__ = ["PollingService", "intakes_of"]


def intakes_of(core: Core, renditions: Renditions) -> list[PollingService]:
    return [
        FolderService(core, section) if isinstance(section, FolderSection) else QueueService(core, section, renditions)
        for section in core.topology.declared.intake
    ]
