"""Reads the topology that a host runs, and replaces it on a reload."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

import structlog

from ...devices.functions import installed
from ...model.failure import Fault, suggest
from ...topology.tree import Topology, load
from .process import Signals

T = TypeVar("T")

log = structlog.get_logger()


def read_topology(file: Path | None) -> Topology:
    return load(file, installed())


def issue_certificates(topology: Topology) -> list[Path]:
    """Creates the certificates that the topology's hosts lack."""
    from ...messenger.certificates import issue
    from ...messenger.network import certificate_folder

    try:
        return issue(certificate_folder(topology), topology.hosts)
    except OSError as error:
        message = f"Cannot make certificates: {error.filename}: {error.strerror}."
        raise Fault("no-certificate", message, "Name another folder as 'certificates' in the topology.") from None


class TopologyReloader:
    """Keeps the old topology if a new one fails its checks, or if the host cannot start with it."""

    def __init__(self, file: Path | None, host: str) -> None:
        self._file = file  # Not resolved, since a deployment may change where a link points.
        self._host = host
        self.current = self._read()
        self._next: Topology | None = None

    @asynccontextmanager
    async def running(self, run: Callable[[Topology], AbstractAsyncContextManager[T]]) -> AsyncGenerator[T]:
        """Enters `run` with the topology that was read last or, if that fails, with the current one."""
        wanted, self._next = self._next, None
        async with AsyncExitStack() as stack:
            try:
                started = await stack.enter_async_context(run(wanted or self.current))
            except Exception as error:
                if not wanted:
                    raise
                _refuse(error)
                started = await stack.enter_async_context(run(self.current))
            else:
                if wanted:
                    self.current = wanted
                    log.info("topology applied")
            yield started

    async def wait_for_change(
        self, signals: Signals, *ends: asyncio.Event, check: Callable[[Topology], None] = lambda _: None
    ) -> bool:
        """Waits for a reload with a valid topology. Returns False if a stop or one of `ends` comes first."""
        ends = (signals.stop, *ends)
        while True:
            waits = [asyncio.create_task(event.wait()) for event in (signals.reload, *ends)]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()
            if any(end.is_set() for end in ends):
                return False
            if await self.reread(signals, check):
                return True

    async def reread(self, signals: Signals, check: Callable[[Topology], None] = lambda _: None) -> bool:
        """Reads the file again, and returns whether it is valid. The next call of `running` then uses it."""
        signals.reload.clear()
        try:
            check(topology := await asyncio.to_thread(self._read))
        except Exception as error:
            _refuse(error)
            return False
        self._next = topology
        return True

    def _read(self) -> Topology:
        topology = read_topology(self._file)
        if self._host not in topology.hosts:
            message = f"The topology places no device on '{self._host}'."
            raise Fault("bad-option", message, suggest(self._host, topology.hosts[1:]))
        return topology


def _refuse(error: Exception) -> None:
    log.error("topology refused, and the old one goes on", reason=str(error), exc_info=not isinstance(error, Fault))
