"""What a function device and its engine say to each other: MessagePack frames, each after its length."""

from typing import Any

import msgspec
from msgspec import Struct

from ...model.document import Blob, Document, Value
from ...model.failure import Failure
from ...model.limits import Limits

HEADER = 4
_encode = msgspec.msgpack.Encoder().encode


class EngineSetup(Struct):
    """The first frame. The engine answers it once it is warm."""

    function: str
    store: str
    limits: Limits
    settings: dict[str, Any]
    code: str = ""
    """The topology's folder, where an administrator's own modules are."""


class TaskBatch(Struct, array_like=True):
    tasks: list[tuple[str, list[Document], dict[str, Value], Blob | None]]
    """Operation, documents, parameters and assets. Each is answered before the next, so a crash has one culprit."""
    begin_by: float
    """On the monotonic clock. After it, all but the first are answered as not begun."""
    jobs: list[int]
    """The job of each task."""


class TaskResult(Struct, array_like=True):
    """With neither documents nor a failure, the task was not begun."""

    documents: list[Document] | None = None
    failure: Failure | None = None
    ran: float = 0


def frame(message: Struct) -> bytes:
    body = _encode(message)
    return len(body).to_bytes(HEADER) + body
