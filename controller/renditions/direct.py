"""Has a device perform one operation at once, in a task that belongs to no job and is recorded nowhere."""

import asyncio

from ...model.document import Document, Value, referenced_files
from ...model.failure import Fault
from ...model.flow import Timeout
from ...model.messages import Finish, Report, Task
from ...scheduler.needs import need_of
from ...storage.holds import Hold
from ..jobs.admission import SYNC_RANK
from ..jobs.root_node import RootNode

_TIMEOUTS = (Timeout(120),)


async def perform(
    root: RootNode, project: str, operation: str, document: Document, params: dict[str, Value]
) -> Document:
    node, answer = root.device.node, asyncio.Future[Finish]()
    number = -id(answer)  # Negative, as no job's is.
    task = Task(
        attempt=number,
        job=number,
        project=project,
        requester="",
        rank=SYNC_RANK,
        operation=operation,
        documents=[document],
        params=params,
        timeouts=_TIMEOUTS,
        cache="off",
    )

    def send() -> None:
        root.device.from_parent([task])

    def hear(message: Report | Finish) -> None:
        if not isinstance(message, Finish):
            return
        if message.given_back and not node.draining and node.dispatcher.pools_for(need_of(task)):
            asyncio.get_running_loop().call_soon(send)
        else:
            del root.direct_tasks[number]
            answer.set_result(message)

    root.direct_tasks[number] = hear
    with root.store.holds.holding(Hold(jobs={number})):
        send()
        finish = await asyncio.shield(answer)
        for file in referenced_files(finish.documents or ()):  # From here on they are in the caller's hold.
            root.store.holds.add(file)
    if failure := finish.failure or (finish.documents[0].failure if finish.documents else None):
        raise Fault.from_failure(failure)
    if not finish.documents:
        raise Fault("no-device", f"No device is ready for '{operation}'.", "Try again shortly.", "passing")
    return finish.documents[0]
