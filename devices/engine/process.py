"""An engine seen from its device: a process to start, talk to, measure and kill."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
import psutil

from ...model.function import Function
from ..janitor import Janitor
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
        inherited = os.environ if function.trusted else {n: os.environ[n] for n in _INHERITED if n in os.environ}
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__.rpartition(".")[0], str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr.fileno(),
                cwd=folder,
                env={**inherited, "HOME": folder, "TMPDIR": folder, **function.environment()},
                pass_fds=[theirs.fileno()],
                process_group=0,  # Not a session: Linux would give that an equal share of the processor.
            )
        self.pid = self._process.pid
        self._janitor = Janitor(Path(folder), group=self.pid)
        self._family = [psutil.Process(self.pid)]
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
        """Resident bytes, children included. Finding those means reading the whole process table."""
        if find_children:
            self._family[1:] = _descendants(self.pid, _children_by_parent(int(time.monotonic())))
        total = 0
        for process in self._family:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def kill(self) -> asyncio.Future[int]:
        """End it with all that it started. Nothing more is heard from it. The future has its exit status."""
        self._dead = True
        with suppress(psutil.Error):
            self._family[1:] = self._family[0].children(recursive=True)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        for child in self._family[1:]:  # Some may have left the group.
            with suppress(psutil.Error):
                child.kill()
        if self._transport:
            self._transport.abort()
        return asyncio.get_running_loop().run_in_executor(None, self._bury)

    def _bury(self) -> int:
        self._janitor.clean_up()  # Before the wait, while the group's number cannot yet be another's.
        return self._process.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # pyright: ignore[reportAttributeAccessIssue]
        assert self._transport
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
        self.check_alive(lost=True)

    def check_alive(self, lost: bool = False) -> None:
        """A child of the engine may hold the socket open, so its closing is not the only sign of death."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) if not self._dead else None
        if ended and ended.si_code == os.CLD_EXITED:
            self._on_death(f"exited with status {ended.si_status}")
        elif ended:
            self._on_death(f"died of signal {ended.si_status}")
        elif lost and not self._dead:
            self._on_death("died")


@lru_cache(maxsize=1)
def _children_by_parent(_second: int) -> dict[int, list[psutil.Process]]:
    """Read once a second, however many engines ask."""
    children = defaultdict[int, list[psutil.Process]](list)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            children[process.ppid()].append(process)
    return children


def _descendants(pid: int, children: dict[int, list[psutil.Process]]) -> list[psutil.Process]:
    return [each for child in children.get(pid, ()) for each in (child, *_descendants(child.pid, children))]
