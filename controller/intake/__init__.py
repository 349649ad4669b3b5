"""The doors that the controller polls: jobs folders and queue tables. polling.py has what the two share."""

import asyncio

from ...topology.intake import FolderSection
from ..core import Core
from ..renditions import Renditions
from .folder.service import FolderService
from .queue.service import QueueService


class Intake:
    def __init__(self, core: Core, renditions: Renditions) -> None:
        self._core = core
        self._renditions = renditions

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for section in self._core.topology.declared.intake:
                if isinstance(section, FolderSection):
                    group.create_task(FolderService(self._core, section).run())
                else:
                    group.create_task(QueueService(self._core, section, self._renditions).run())
