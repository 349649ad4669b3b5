"""What happens by the clock: execution windows and timetables."""

from ..core import Core
from .timetables import Timetables
from .windows import ExecutionWindows


class Schedules:
    def __init__(self, core: Core) -> None:
        self.windows = ExecutionWindows(core)
        self.timetables = Timetables(core)

    async def start(self) -> None:
        await self.windows.start()
