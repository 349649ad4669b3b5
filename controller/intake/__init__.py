from ..core import Core


class Intake:
    def __init__(self, core: Core, renditions: object) -> None:
        self._core = core

    async def start(self) -> None: ...

    async def run(self) -> None: ...
