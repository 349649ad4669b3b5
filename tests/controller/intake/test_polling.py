import asyncio
from unittest.mock import Mock

from oakgall.controller.intake.polling import PollingService
from oakgall.topology.intake import FolderSection


def test_an_intake_goes_on_after_an_error_that_nobody_foresaw(tmp_path):
    errors, recovered = [KeyError("odd"), RecursionError()], asyncio.Event()

    class Stumbling(PollingService):
        async def _round(self):
            if errors:
                raise errors.pop()
            recovered.set()
            return 60

    async def serve():
        async with asyncio.TaskGroup() as group:
            service = group.create_task(Stumbling(Mock(), FolderSection(path=tmp_path, poll=0.001)).run())
            await recovered.wait()
            service.cancel()

    asyncio.run(serve())
    assert not errors
