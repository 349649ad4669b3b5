"""The three ways to start a host: as the controller's, as one that joins it, or embedded in another command."""

import asyncio
import logging
import os
import resource
import secrets
import tempfile
import threading
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # Engines are spawned, and never use gRPC.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

from ...devices import duty
from ...devices.manager import DeviceManager
from ...devices.resources import HostResources, open_resources
from ...messenger.network import certificate_folder
from ...model import local_server
from ...model.failure import Fault
from ...topology.tree import MAIN_HOST, Topology
from . import process
from .process import Signals
from .reload import TopologyReloader


class HttpOptions(NamedTuple):
    address: str
    timeout: float
    certificate: Path | None
    key: Path | None
    peers: str


def up(file: Path | None, data: Path, http: HttpOptions, database: str, storage: str, health: str) -> None:
    from ...controller.web.server.listener import Listener
    from ...controller.web.server.tls import Certificate
    from .leadership import ControllerProcess
    from .relay import Relay

    topologies = TopologyReloader(file, MAIN_HOST)
    if http.key and not http.certificate:
        raise Fault("bad-option", "--tls-key is given without a certificate.", "Add --tls-certificate.")
    certificate = Certificate(http.certificate, http.key or http.certificate) if http.certificate else None
    token_file = None if os.environ.get("OAKGALL_TOKEN") else data / "token"

    def ready() -> None:
        with suppress(OSError):  # A service's user may have no home.
            local_server.register_server(url, token_file)
        _print_line(f"Oakgall is ready at {url}" + (f", and its token is in {token_file}" if token_file else ""))

    async def main() -> None:
        async with _host_process(data, storage, health) as (resources, signals):
            token = _token(token_file) if token_file else os.environ["OAKGALL_TOKEN"]
            control = ControllerProcess(topologies, resources, database or _sqlite(data), token, signals, ready)
            control.on_standby = lambda: _print_line(f"Oakgall stands by at {url}")
            relay = Relay(http.peers, bound.getsockname()[1], health, resources.health) if http.peers else None
            async with duty.run_duties([relay.duty] if relay else []):
                await control.run(Listener(bound, http.timeout, certificate, relay.forward if relay else None))

    with process.listener(http.address) as bound:
        url = process.url_of(bound).replace("http:", "https:") if certificate else process.url_of(bound)
        asyncio.run(main())


def join(file: Path, host: str, data: Path, storage: str, health: str) -> None:
    if host == MAIN_HOST:
        raise Fault("bad-option", f"'{host}' is the controller's host.", "Start it with `oakgall up`.")
    topologies = TopologyReloader(file, host)

    async def main() -> None:
        async with _host_process(data, storage, health) as (resources, signals):
            await _await_certificates(certificate_folder(topologies.current), host, signals.stop)
            while not signals.stop.is_set():
                async with topologies.running(partial(_devices, host, resources)):
                    _print_line(f"Oakgall runs the devices of {host}")
                    await topologies.wait_for_change(signals)

    asyncio.run(main())


@contextmanager
def embedded(file: Path | None) -> Generator[tuple[str, str]]:
    """Runs a temporary cluster on a thread of this process, and yields its address and token."""
    from ...controller.web.server.listener import Listener
    from .leadership import ControllerProcess

    topologies, token, signals = TopologyReloader(file, MAIN_HOST), secrets.token_urlsafe(), Signals()
    started = Future[asyncio.AbstractEventLoop]()

    async def main(data: Path) -> None:
        def ready() -> None:
            started.set_result(asyncio.get_running_loop())

        try:
            with open_resources(data) as resources:
                control = ControllerProcess(topologies, resources, _sqlite(data), token, signals, ready, drains=False)
                await control.run(Listener(bound))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    process.prepare(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="oakgall-") as data, process.listener("127.0.0.1:0") as bound:
        url = process.url_of(bound)
        thread = threading.Thread(target=asyncio.run, args=[main(Path(data))])
        thread.start()
        try:
            started.result()
            yield url, token
        finally:
            with suppress(Exception):  # It never started, or it has already reported its failure.
                started.result().call_soon_threadsafe(signals.stop.set)
            thread.join()


@asynccontextmanager
async def _host_process(data: Path, storage: str, health: str) -> AsyncGenerator[tuple[HostResources, Signals]]:
    process.prepare(logging.INFO)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # The usual soft limit is only 1,024.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))  # They wait for disks and buckets.
    signals = Signals()
    signals.listen()
    with open_resources(data, storage) as resources:
        async with resources.health.serving(health):
            yield resources, signals


@asynccontextmanager
async def _devices(host: str, resources: HostResources, topology: Topology) -> AsyncGenerator[None]:
    manager = DeviceManager(topology, host, resources)
    async with manager.running():
        yield
        await manager.drain()


async def _await_certificates(folder: Path, host: str, stop: asyncio.Event) -> None:
    """Waits for the host's files, which a controller may create later or somebody may be copying here."""

    def missing() -> list[str]:
        return [name for name in ("ca.pem", f"{host}.pem", f"{host}.key") if not os.access(folder / name, os.F_OK)]

    if names := missing():
        _print_line(f"Oakgall waits for {', '.join(names)} in {folder}, which `oakgall certificates TOPOLOGY` makes")
    while missing() and not stop.is_set():
        await asyncio.sleep(0.25)


def _print_line(line: str) -> None:
    with suppress(BrokenPipeError):  # Whoever started us may have waited only for the first line.
        print(line, flush=True)


def _sqlite(data: Path) -> str:
    return f"sqlite:///{data.resolve() / 'oakgall.db'}"


def _token(file: Path) -> str:
    file.touch(mode=0o600)
    if not file.read_text().strip():
        file.write_text(secrets.token_urlsafe() + "\n")
    return file.read_text().strip()
