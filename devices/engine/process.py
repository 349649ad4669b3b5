"""An engine seen from its device: a process to start, talk to, measure and kill."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import cast

import msgspec

from ...model.function import Function
from ..janitor import Janitor
from .process_tree import ProcessTree
from .protocol import HEADER, Answer, Order, Setup, frame

# No credentials: an engine inherits only what it needs to find its code, its fonts and its language data.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "TESSDATA_PREFIX")
_decode = msgspec.msgpack.Decoder(Answer).decode


class Engine(asyncio.Protocol):
    def __init__(
        self,
        function: Function,
        setup: Setup,
        scratch: Path,
        on_answers: Callable[[list[Answer]], None],
        on_death: Callable[[str], None],
    ) -> None:
        self._on_answers = on_answers
        self._on_death = on_death
        folder = tempfile.mkdtemp(dir=scratch)
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = _start(function, folder, theirs.fileno())
        self.pid = self._process.pid
        self._janitor = Janitor(Path(folder), group=self.pid)
        self._tree = ProcessTree(self.pid)
        self._unsent = [frame(setup)]
        self._received = bytearray()
        self._transport: asyncio.WriteTransport | None = None
        self._dead = False
        self._connecting = asyncio.ensure_future(asyncio.get_running_loop().create_connection(lambda: self, sock=ours))

    def order(self, order: Order) -> None:
        if self._transport:
            self._transport.write(frame(order))
        else:
            self._unsent.append(frame(order))

    def memory(self, find_children: bool) -> int:
        return self._tree.memory(find_children)

    def kill(self) -> asyncio.Future[int]:
        """End it with all that it started. Nothing more is heard from it. The future has its exit status."""
        self._dead = True
        self._tree.kill()
        if self._transport:
            self._transport.abort()
        return asyncio.get_running_loop().run_in_executor(None, self._reap)

    def _reap(self) -> int:
        self._janitor.clean_up()  # Before the wait, while the group's number cannot yet be another's.
        return self._process.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.WriteTransport, transport)
        if self._dead:
            self._transport.abort()
        else:
            self._transport.writelines(self._unsent)

    def data_received(self, data: bytes) -> None:
        received, answers, at = self._received, list[Answer](), 0
        received += data
        while (end := at + HEADER + int.from_bytes(received[at : at + HEADER])) <= len(received):
            answers.append(_decode(received[at + HEADER : end]))
            at = end
        del received[:at]
        if answers and not self._dead:
            self._on_answers(answers)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._dead:
            self._on_death(self._ending() or "died")

    def check_alive(self) -> None:
        """A child of the engine may hold the socket open, so its closing is not the only sign of death."""
        if not self._dead and (ending := self._ending()):
            self._on_death(ending)

    def _ending(self) -> str:
        """How the process ended, if it has. It is not reaped yet."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if not ended:
            return ""
        how = "exited with status" if ended.si_code == os.CLD_EXITED else "died of signal"
        return f"{how} {ended.si_status}"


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
