"""The main loop of an engine process: it loads its function, then runs tasks until its device closes the socket."""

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
        batch = decode(body)
        for index, (job, operation, documents, params, assets) in enumerate(batch.tasks):
            result, began = TaskResult(), time.monotonic()
            if index == 0 or began < batch.begin_by:
                store.job = job
                try:
                    result.documents = worker.perform(operations[operation], documents, params, assets)
                except Fault as fault:
                    result.failure = fault.failure
                result.ran = time.monotonic() - began
            device.sendall(frame(result))


if __name__ == "__main__":
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    with suppress(ConnectionError):  # The device was killed.
        serve(socket.socket(fileno=descriptor))
