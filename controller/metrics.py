from .core import Core


class Metrics:
    def __init__(self, core: Core) -> None:
        self._core = core

    async def start(self) -> None: ...

    async def run(self) -> None: ...
