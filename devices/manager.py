"""The device manager starts the devices that the topology places on one host, links them, and stops them."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec

from ..messenger.network import Network
from ..messenger.server import Parent, TreeServer
from ..messenger.uplink import Uplink
from ..model.function import Function
from ..model.messages import Drain
from ..scheduler.node import Node
from ..storage.store import CACHE_SECONDS
from ..topology.tree import Device, Topology
from .duty import Duty, report_unexpected, run_duties
from .engine.protocol import EngineSetup
from .leaf import Leaf
from .logical import LogicalDevice
from .resources import HostResources


class DeviceManager:
    """All its devices run in this process, and each has its own link to its parent."""

    def __init__(self, topology: Topology, host: str, resources: HostResources) -> None:
        self.topology = topology
        self.store = resources.store
        self.store.on_error = lambda error, sha256: report_unexpected(error, "collection", file=sha256)
        self._health = resources.health
        self._network = Network(topology, host, resources.socket)
        self._edges = [(parent, child) for parent, child in topology.root.edges() if child.host == host]
        self._remote_edges = [(parent, child) for parent, child in self._edges if parent.host != host]
        self._devices = {child.path: self._build_device(child) for _, child in self._edges}
        self._uplinks: dict[str, Uplink] = {}

    @asynccontextmanager
    async def running(self, controller: Parent | None = None) -> AsyncGenerator[None]:
        parents: dict[str, Parent] = {
            path: each for path, each in self._devices.items() if isinstance(each, LogicalDevice)
        }
        if controller:
            parents[""] = controller
        server = TreeServer(self._network, self.store, self._health, parents)
        try:
            self._check_parents_reachable()
            await self._health.expect(self._devices)
            await server.start()
            for parent, child in self._edges:
                uplink = Uplink(self._network, self.store, self._health, parent, child, self._devices[child.path])
                self._uplinks[child.path] = uplink
            # If a device fails, its link ends and its tasks return to its parent. The duty then links it again.
            duties = [Duty("link", uplink.run, device=path) for path, uplink in self._uplinks.items()]
            if not controller:
                duties.append(Duty("eviction", self._evict_copies))
            async with run_duties(duties):
                yield
        finally:
            await server.stop()
            await asyncio.gather(*(each.stop() for each in self._devices.values() if isinstance(each, Leaf)))

    async def drain(self) -> None:
        """Returns the tasks that have not begun, and waits up to the `drain` time for the others to be reported."""
        outermost = [child.path for _, child in self._remote_edges]
        for path in outermost:
            self._devices[path].from_parent([Drain("", draining=True)])
        with suppress(TimeoutError):
            async with asyncio.timeout(self.topology.declared.drain):
                while any(self._devices[path].busy for path in outermost):
                    await asyncio.sleep(0.05)
                for path in outermost:
                    await self._uplinks[path].flushed()

    def _check_parents_reachable(self) -> None:
        """Fails at the start if a parent's address or this host's certificate is missing. Retries cannot help."""
        for host in {parent.host for parent, _ in self._remote_edges}:
            self._network.addresses(host)
            self._network.identity()

    def _build_device(self, device: Device) -> Leaf | LogicalDevice:
        if not (function := device.function):
            return LogicalDevice(Node(device.flows, (child.name for child in device.children), device.labels))
        setup = EngineSetup(
            function=function.name,
            store=str(self.store.root),
            limits=self.topology.declared.limits,
            settings=self._settings(device, function),
            code=str(device.folder),
        )
        return Leaf(device, function, setup, self.store.incoming)

    def _settings(self, device: Device, function: Function) -> dict[str, Any]:
        if not function.trusted:
            return dict(device.settings)
        connectors = {"sources": self.topology.declared.sources, "targets": self.topology.declared.targets}
        return {**device.settings, **msgspec.to_builtins(connectors, enc_hook=str)}

    async def _evict_copies(self) -> float:
        """Removes unused files. On a host other than the controller's, the store is only a cache for recent tasks."""
        await asyncio.sleep(CACHE_SECONDS / 6)
        await asyncio.to_thread(self.store.evict_copies, time.time())
        return time.time()
