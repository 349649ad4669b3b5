"""Addresses, and files on their way over real TLS between a parent and a child in this process."""

import asyncio
import errno
import os
from contextlib import asynccontextmanager, closing, suppress
from urllib.parse import urlsplit

import grpc
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from oakgall.cli.host.reload import issue_certificates, read_topology
from oakgall.messenger.admission import Claims
from oakgall.messenger.carriers import GrpcCarrier
from oakgall.messenger.health import Health
from oakgall.messenger.network import Network
from oakgall.messenger.server import TreeServer
from oakgall.model.failure import Fault
from oakgall.storage.store import Store, StoreWriter
from oakgall.topology.checks import checked_address
from tests.cluster import free_port
from tests.hosts.rack import FLOWS, ONE_HOST, inputs, results


@pytest.mark.parametrize("address", ["ctl.example", "ctl:74000", ":7400", "https://ctl:7400", "::1:7400", "ctl:７４"])
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(Fault, match="is not an address"):
        checked_address(address)


@given(st.text("ab-.:/[]@# ²70"))
@example("[::1]:7400")
@example("ctl.example:7400")
def test_an_address_that_is_accepted_has_the_port_that_it_shows(address):
    with suppress(Fault):
        port = int(checked_address(address).rpartition(":")[2])
        assert address.startswith("[") or urlsplit(f"//{address}").port == port


@pytest.mark.parametrize("name", ["long" * 30, "a%41 b#c"])
def test_any_folder_for_temporary_files_will_do(start_cluster, tmp_path_factory, name):
    (folder := tmp_path_factory.getbasetemp() / name).mkdir()
    cluster = start_cluster(ONE_HOST, env={"TMPDIR": str(folder)})
    assert results(cluster, cluster.run("probe", *(sent := inputs(1)))) == sent


class Firewall:
    """Passes connections on to the parent, until it forgets them: it then drops their bytes and tells nobody."""

    def __init__(self, port):
        self.port, self.known = port, set()

    async def accept(self, reader, writer):
        self.known.add(reader)
        parent_reader, parent_writer = await asyncio.open_connection("127.0.0.1", self.port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._copy(reader, parent_writer, reader), self._copy(parent_reader, writer, reader))

    async def _copy(self, source, target, connection):
        with closing(target), suppress(ConnectionError):
            while data := await source.read(1 << 16):
                if connection in self.known:
                    target.write(data)


class Edge:
    def __init__(self, folder):
        self.folder, self.firewall = folder, Firewall(free_port())
        self.parent, self.child = Store(folder / "parent"), Store(folder / "child")

    @asynccontextmanager
    async def carrier(self):
        async with await asyncio.start_server(self.firewall.accept, "127.0.0.1") as front:
            port = front.sockets[0].getsockname()[1]
            main = f"{{address: '127.0.0.1:{port}', listen: '127.0.0.1:{self.firewall.port}'}}"
            text = f"hosts: {{main: {main}}}\nsilence: 1s\ndevices: {{far: {{function: probe, host: edge}}}}{FLOWS}"
            (file := self.folder / "topology.yaml").write_text(text)
            issue_certificates(topology := read_topology(file))
            socket = self.folder.parent / f"{port}.socket"
            server = TreeServer(Network(topology, "main", socket), self.parent, Health(), {"": None})
            await server.start()
            async with Network(topology, "edge", socket).dial("main", 0) as channel:
                yield GrpcCarrier(self.child, channel, Claims("", "far", ""))
            await server.stop()

    def run(self, use):
        async def main():
            async with self.carrier() as carrier:
                await use(carrier)

        asyncio.run(main())


@pytest.fixture
def edge(tmp_path):
    return Edge(tmp_path)


def test_a_connection_that_a_firewall_forgets_fails_and_is_made_anew(edge):
    first, second = edge.parent.put(b"first"), edge.parent.put(b"second")

    async def use(carrier):
        await carrier.fetch(first)
        edge.firewall.known.clear()
        with pytest.raises(grpc.RpcError) as outage:
            await asyncio.wait_for(carrier.fetch(second), 30)
        assert outage.value.code() is grpc.StatusCode.UNAVAILABLE
        async with asyncio.timeout(30):
            while not edge.child.has_locally(second):
                with suppress(grpc.RpcError):  # The old connection may still be closing.
                    await carrier.fetch(second)

    edge.run(use)
    assert edge.child.path(second.sha256).read_bytes() == b"second"


def test_a_result_replaces_a_copy_that_a_loss_of_power_cut_short(edge):
    file = edge.child.put(b"result")
    edge.parent.path(edge.parent.put(b"result").sha256).write_bytes(b"")
    edge.run(lambda carrier: carrier.push(file, job=1))
    assert edge.parent.path(file.sha256).read_bytes() == b"result"


def test_a_result_that_cannot_be_read_is_an_error_of_the_disk(edge):
    file = edge.child.put(b"result")
    edge.child.path(file.sha256).unlink()
    edge.child.path(file.sha256).mkdir()

    async def use(carrier):
        with pytest.raises(IsADirectoryError):
            await carrier.push(file, job=1)

    edge.run(use)


def test_a_child_is_told_that_its_parents_disk_is_full(edge, monkeypatch):
    file = edge.child.put(os.urandom(40 << 20))

    def full(writer, chunk):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    async def use(carrier):
        with pytest.raises(grpc.RpcError, match="No space left"):
            await carrier.push(file, job=1)

    monkeypatch.setattr(StoreWriter, "write", full)
    edge.run(use)
    assert not list(edge.parent.incoming.iterdir())
