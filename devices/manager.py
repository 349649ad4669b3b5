"""The device manager: starts the devices that the topology places on one host, links them, and stops them."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec
import structlog

from ..messenger.switchboard import Parent, Switchboard
from ..messenger.uplink import Uplink
from ..messenger.wiring import Wiring
from ..model.function import Function
from ..model.messages import Drain
from ..scheduler.node import Node
from ..storage.store import CACHE_SECONDS
from ..topology.tree import Device, Topology
from .engine.protocol import Setup
from .leaf import Leaf
from .logical import Logical
from .premises import Premises

log = structlog.get_logger()


class Manager:
    """All its devices share this process, and each has its own messenger."""

    def __init__(self, topology: Topology, host: str, premises: Premises) -> None:
        self.topology = topology
        self.store = premises.store
        self._health = premises.health
        self._wiring = Wiring(topology, host, premises.socket)
        self._edges = [(parent, child) for parent, child in topology.root.edges() if child.host == host]
        self._devices = {child.path: self._build(child) for _, child in self._edges}
        self._uplinks: dict[str, Uplink] = {}

    @asynccontextmanager
    async def running(self, controller: Parent | None = None) -> AsyncGenerator[None]:
        parents: dict[str, Parent] = {path: each for path, each in self._devices.items() if isinstance(each, Logical)}
        parents |= {"": controller} if controller else {}
        switchboard = Switchboard(self._wiring, self.store, self._health, parents)
        tasks: list[asyncio.Task[None]] = []
        try:
            self._check_dialling()
            await self._health.expect(self._devices)
            await switchboard.start()
            for parent, child in self._edges:
                uplink = Uplink(self._wiring, self.store, self._health, parent, child, self._devices[child.path])
                self._uplinks[child.path] = uplink
                tasks.append(asyncio.create_task(_keep_linked(uplink, child.path)))
            if not controller:
                tasks.append(asyncio.create_task(self._collect()))
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await switchboard.stop()
            await asyncio.gather(*(each.stop() for each in self._devices.values() if isinstance(each, Leaf)))

    async def drain(self) -> None:
        """Give back what has not begun, and let the rest finish and be told, as far as the topology's time allows."""
        tops = [child.path for parent, child in self._edges if parent.host != child.host]
        for path in tops:
            self._devices[path].from_parent([Drain("", draining=True)])
        with suppress(TimeoutError):
            async with asyncio.timeout(self.topology.drain):
                while any(self._devices[path].busy for path in tops):
                    await asyncio.sleep(0.05)
                for path in tops:
                    await self._uplinks[path].flushed()

    def _check_dialling(self) -> None:
        """Refuse now what no waiting for a parent would mend."""
        for host in {parent.host for parent, child in self._edges if parent.host != child.host}:
            self._wiring.addresses(host)
            self._wiring.identity()

    def _build(self, device: Device) -> Leaf | Logical:
        if not (function := device.function):
            return Logical(Node(device.flows, (child.name for child in device.children), device.labels))
        setup = Setup(
            function.name, str(self.store.root), self.topology.declared.limits, self._settings(device, function)
        )
        return Leaf(device, function, setup, self.store.incoming)

    def _settings(self, device: Device, function: Function) -> dict[str, Any]:
        if not function.trusted:
            return dict(device.settings)
        places = {"sources": self.topology.declared.sources, "targets": self.topology.declared.targets}
        return {**device.settings, **msgspec.to_builtins(places, enc_hook=str)}

    async def _collect(self) -> None:
        """Away from the controller the store is only a cache, of files that tasks have needed lately."""
        while True:
            await asyncio.sleep(CACHE_SECONDS / 6)
            nodes = (device.node for device in self._devices.values() if isinstance(device, Logical))
            before = min((node.busy_since(time.time()) for node in nodes), default=time.time())
            with suppress(OSError):
                await asyncio.to_thread(self.store.evict_copies, before)


async def _keep_linked(uplink: Uplink, path: str) -> None:
    """Should a device fail, its link ends and its tasks go back to its parent. It then starts afresh."""
    while True:
        try:
            await uplink.run()
        except Exception:
            log.exception("device failed, and is restarted", device=path)
            await asyncio.sleep(1)
