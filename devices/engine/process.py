"""The device's side of an engine: it starts the process, exchanges messages with it, measures it and kills it."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import cast

import msgspec

from ...model.function import Function
from ..janitor import Janitor
from .process_tree import ProcessTree
from .protocol import HEADER, EngineSetup, TaskBatch, TaskResult, frame

# To keep credentials out, an engine inherits only what it needs to find its code, fonts and language data.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "TESSDATA_PREFIX")
_decode = msgspec.msgpack.Decoder(TaskResult).decode
_POLL = 0.02
"""Seconds between checks of whether a killed engine is gone."""
_reaping = set[asyncio.Task[None]]()


class Engine(asyncio.Protocol):
    def __init__(
        self,
        function: Function,
        setup: EngineSetup,
        scratch: Path,
        on_results: Callable[[list[TaskResult]], None],
        on_death: Callable[[], None],
    ) -> None:
        """Starts the process. If this raises, it leaves no process, folder or file descriptor behind."""
        self._on_results = on_results
        self._on_death = on_death
        self._unsent = [frame(setup)]
        with ExitStack() as undo:
            folder = tempfile.mkdtemp(dir=scratch)
            undo.callback(os.rmdir, folder)  # The engine writes nothing before it has its setup.
            ours, theirs = socket.socketpair()
            undo.enter_context(ours)
            with theirs:
                self._process = undo.enter_context(_start_process(function, folder, theirs.fileno()))
            undo.callback(self._process.kill)
            self.pid = self._process.pid
            self._tree = ProcessTree(self.pid)
            self._janitor = Janitor(Path(folder), group=self.pid)
            undo.pop_all()
        self._received = bytearray()
        self._transport: asyncio.WriteTransport | None = None
        self._dead = False
        self._connecting = asyncio.ensure_future(asyncio.get_running_loop().create_connection(lambda: self, sock=ours))

    def send(self, batch: TaskBatch) -> None:
        if self._transport:
            self._transport.write(frame(batch))
        else:
            self._unsent.append(frame(batch))

    def memory(self, find_children: bool) -> int:
        return self._tree.memory(find_children)

    def kill(self) -> None:
        """Kills the engine and all the processes that it started. No callback is called afterwards.

        This needs no new file descriptor, thread or process, because it must work when the host has run out of them.
        """
        self._dead = True
        if self._transport:
            self._transport.abort()
        all_killed = True
        try:
            all_killed = self._tree.kill()
        finally:
            self._janitor.begin()
            reaping = asyncio.create_task(self._reap(all_killed))
            _reaping.add(reaping)
            reaping.add_done_callback(_reaping.discard)

    async def _reap(self, all_killed: bool) -> None:
        # The process is reaped last, since its group's number may be given to another process afterwards.
        while not (all_killed and self._janitor.is_done and self._process.poll() is not None):
            await asyncio.sleep(_POLL)
            all_killed = all_killed or self._tree.kill()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.WriteTransport, transport)
        if self._dead:
            self._transport.abort()
        else:
            self._transport.writelines(self._unsent)

    def data_received(self, data: bytes) -> None:
        received, results, at = self._received, list[TaskResult](), 0
        received += data
        while (end := at + HEADER + int.from_bytes(received[at : at + HEADER])) <= len(received):
            results.append(_decode(received[at + HEADER : end]))
            at = end
        del received[:at]
        if results and not self._dead:
            self._on_results(results)

    def connection_lost(self, exc: Exception | None) -> None:
        """asyncio also calls this after an exception in `data_received`, which it logs."""
        if not self._dead:
            self._on_death()

    def exit_reason(self) -> str:
        """Returns how the process ended, or an empty text if it is running. The process is not reaped."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if not ended:
            return ""
        how = "exited with status" if ended.si_code == os.CLD_EXITED else "died of signal"
        return f"{how} {ended.si_status}"


async def wait_until_reaped() -> None:
    """Waits until the killed engines and their files are gone."""
    if _reaping:
        await asyncio.wait(_reaping)


def _start_process(function: Function, folder: str, descriptor: int) -> subprocess.Popen[bytes]:
    inherited = {name: value for name, value in os.environ.items() if function.trusted or name in _INHERITED}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__.rpartition(".")[0], str(descriptor)],
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr.fileno(),
        cwd=folder,
        env={**inherited, "HOME": folder, "TMPDIR": folder, **function.environment()},
        pass_fds=[descriptor],
        process_group=0,  # With a new session, Linux would give each engine an equal share of the CPU.
    )
