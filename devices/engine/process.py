"""An engine seen from its device: a process to start, talk to, measure and kill."""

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

# No credentials: an engine inherits only what it needs to find its code, its fonts and its language data.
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
        on_answers: Callable[[list[TaskResult]], None],
        on_death: Callable[[], None],
    ) -> None:
        """If this raises, it leaves no process, folder or descriptor behind."""
        self._on_answers = on_answers
        self._on_death = on_death
        self._unsent = [frame(setup)]
        with ExitStack() as undo:
            folder = tempfile.mkdtemp(dir=scratch)
            undo.callback(os.rmdir, folder)  # The engine writes nothing before it has its setup.
            ours, theirs = socket.socketpair()
            undo.enter_context(ours)
            with theirs:
                self._process = undo.enter_context(_start(function, folder, theirs.fileno()))
            undo.callback(self._process.kill)
            self.pid = self._process.pid
            self._tree = ProcessTree(self.pid)
            self._janitor = Janitor(Path(folder), group=self.pid)
            undo.pop_all()
        self._received = bytearray()
        self._transport: asyncio.WriteTransport | None = None
        self._dead = False
        self._connecting = asyncio.ensure_future(asyncio.get_running_loop().create_connection(lambda: self, sock=ours))

    def order(self, order: TaskBatch) -> None:
        if self._transport:
            self._transport.write(frame(order))
        else:
            self._unsent.append(frame(order))

    def memory(self, find_children: bool) -> int:
        return self._tree.memory(find_children)

    def kill(self) -> None:
        """End it with all that it started. Nothing more is heard from it.

        This needs no new descriptor, thread or process, since it is most needed when there are none.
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
        received, answers, at = self._received, list[TaskResult](), 0
        received += data
        while (end := at + HEADER + int.from_bytes(received[at : at + HEADER])) <= len(received):
            answers.append(_decode(received[at + HEADER : end]))
            at = end
        del received[:at]
        if answers and not self._dead:
            self._on_answers(answers)

    def connection_lost(self, exc: Exception | None) -> None:
        """asyncio also calls this after an exception in `data_received`, which it logs."""
        if not self._dead:
            self._on_death()

    def ending(self) -> str:
        """How the process ended, if it has. It is not reaped yet."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if not ended:
            return ""
        how = "exited with status" if ended.si_code == os.CLD_EXITED else "died of signal"
        return f"{how} {ended.si_status}"


async def wait_until_reaped() -> None:
    """Wait until the engines that were killed are gone, with their files."""
    if _reaping:
        await asyncio.wait(_reaping)


def _start(function: Function, folder: str, descriptor: int) -> subprocess.Popen[bytes]:
    inherited = {name: value for name, value in os.environ.items() if function.trusted or name in _INHERITED}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__.rpartition(".")[0], str(descriptor)],
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr.fileno(),
        cwd=folder,
        env={**inherited, "HOME": folder, "TMPDIR": folder, **function.environment()},
        pass_fds=[descriptor],
        process_group=0,  # Not a session: Linux would give that an equal share of the processor.
    )
