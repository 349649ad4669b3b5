"""The doors that nobody knocks at: the controller looks into jobs folders and queue tables by itself."""

import asyncio

from ...topology.intake import FolderSection
from ..core import Core
from ..renditions import Renditions
from . import claims as claims  # Its table belongs to every database.


class Intake:
    def __init__(self, core: Core, renditions: Renditions) -> None:
        self._core = core
        self._renditions = renditions

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for each in self._core.topology.declared.intake:
                if isinstance(each, FolderSection):
                    from .folder import JobsFolder

                    group.create_task(JobsFolder(self._core, each).run())
                else:
                    from .queue import QueueService

                    group.create_task(QueueService(self._core, each, self._renditions).run())
