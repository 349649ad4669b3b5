"""The engine's own process: warm up, then answer orders until the device goes away."""

import os
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from ...model.failure import Fault
from ...storage.store import Store
from ..functions import find
from .protocol import HEADER, EngineSetup, TaskBatch, TaskResult, frame
from .worker import Worker


def serve(device: socket.socket) -> None:
    stream = device.makefile("rb")

    def read() -> bytes:
        return stream.read(int.from_bytes(stream.read(HEADER)))

    setup = msgspec.msgpack.decode(read(), type=EngineSetup)
    sys.path.append(setup.code)
    function = find(setup.function)
    if function.bulk:
        os.nice(19)
    operations = {operation.name: operation for operation in function.operations}
    store = Store(Path(setup.store), Path(tempfile.gettempdir()))
    worker = Worker(store, setup.limits, setup.settings)
    if function.warm:
        resolve_name(function.warm)(setup.settings)
    device.sendall(frame(TaskResult()))

    decode = msgspec.msgpack.Decoder(TaskBatch).decode
    while body := read():
        order = decode(body)
        for place, (operation, documents, params, assets) in enumerate(order.tasks):
            answer, began = TaskResult(), time.monotonic()
            if place == 0 or began < order.begin_by:
                store.job = order.jobs[place]
                try:
                    answer.documents = worker.perform(operations[operation], documents, params, assets)
                except Fault as fault:
                    answer.failure = fault.failure
                answer.ran = time.monotonic() - began
            device.sendall(frame(answer))


if __name__ == "__main__":
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    with suppress(ConnectionError):  # The device was killed.
        serve(socket.socket(fileno=descriptor))
