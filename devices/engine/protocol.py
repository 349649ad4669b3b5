"""The messages between a function device and its engine. Each is MessagePack, preceded by its length."""

from typing import Any

import msgspec
from msgspec import Struct

from ...model.document import Blob, Document, Value
from ...model.failure import Failure
from ...model.limits import Limits

HEADER = 4
"""The number of bytes that hold a message's length."""
_encode = msgspec.msgpack.Encoder().encode


class EngineSetup(Struct):
    """The first message. The engine answers it with an empty result once its libraries are loaded."""

    function: str
    store: str
    limits: Limits
    settings: dict[str, Any]
    code: str = ""
    """The topology's folder, which holds the administrator's own modules."""


class TaskBatch(Struct, array_like=True):
    tasks: list[tuple[int, str, list[Document], dict[str, Value], Blob | None]]
    """The job, operation, documents, parameters and assets of each task. The engine answers each task before it starts
    the next, so that a crash can be attributed to one task."""
    begin_by: float
    """A time on the monotonic clock. After it, the engine answers every task but the first as not begun."""


class TaskResult(Struct, array_like=True):
    """A result with neither documents nor a failure means that the task was not begun."""

    documents: list[Document] | None = None
    failure: Failure | None = None
    ran: float = 0


def frame(message: Struct) -> bytes:
    body = _encode(message)
    return len(body).to_bytes(HEADER) + body
