"""A host's process from start to stop."""

import asyncio
import fcntl
import gc
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import structlog

os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # Engines are spawned, and never use gRPC.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

from ..client import local
from ..devices.functions import installed
from ..devices.manager import Manager
from ..model.failure import Fault, suggest
from ..topology.reader import expand
from ..topology.tree import MAIN_HOST, Topology, load

log = structlog.get_logger()


def read_topology(file: Path | None) -> Topology:
    return load(file, installed())


def certify(topology: Topology) -> list[Path]:
    from ..messenger.certificates import issue

    return issue(topology.file.parent / expand(topology.declared.certificates), topology.hosts)


def up(file: Path | None, data: Path, http: str, database: str, storage: str) -> None:
    topology = read_topology(file)
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = database or f"sqlite:///{data.resolve() / 'oakgall.db'}"
    if len(topology.hosts) > 1 and not (topology.file.parent / expand(topology.declared.certificates)).exists():
        certify(topology)
    token_file = None if os.environ.get("OAKGALL_TOKEN") else data / "token"

    def ready(url: str) -> None:
        with suppress(OSError):  # A service's user may have no home.
            local.announce(url, token_file)
        print(f"Oakgall is ready at {url}" + (f", and its token is in {token_file}" if token_file else ""), flush=True)

    async def main() -> None:
        stop = _stop_signal()
        token = _token(token_file) if token_file else os.environ["OAKGALL_TOKEN"]
        await _control(Manager(topology, MAIN_HOST, _files(data, storage)), database, token, listener, ready, stop.wait)

    _prepare_process(logging.INFO)
    with _sole_user(database), _listen(http) as listener:
        asyncio.run(main())


def join(file: Path, host: str, data: Path, storage: str) -> None:
    topology = read_topology(file)
    if host not in topology.hosts[1:]:
        raise Fault("bad-option", f"The topology places no device on '{host}'.", suggest(host, topology.hosts[1:]))
    data.mkdir(mode=0o700, parents=True, exist_ok=True)

    async def main() -> None:
        stop = _stop_signal()
        manager = Manager(topology, host, _files(data, storage))
        async with manager.running():
            print(f"Oakgall runs the devices of {host}", flush=True)
            await stop.wait()
            await manager.drain()

    _prepare_process(logging.INFO)
    asyncio.run(main())


@contextmanager
def embedded(file: Path | None) -> Generator[tuple[str, str]]:
    """A cluster in this process that keeps nothing. Gives its address and token."""
    topology, token = read_topology(file), secrets.token_urlsafe()
    started, stop = Future[str](), Future[None]()

    async def main(data: Path) -> None:
        manager = Manager(topology, MAIN_HOST, data / "files")
        database = f"sqlite:///{data / 'oakgall.db'}"
        await _control(manager, database, token, listener, started.set_result, lambda: asyncio.wrap_future(stop), False)

    def serve(data: Path) -> None:
        try:
            asyncio.run(main(data))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    _prepare_process(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="oakgall-") as data, _listen("127.0.0.1:0") as listener:
        thread = threading.Thread(target=serve, args=[Path(data)])
        thread.start()
        try:
            yield started.result(), token
        finally:
            stop.set_result(None)
            thread.join()


async def _control(
    manager: Manager,
    database: str,
    token: str,
    listener: socket.socket,
    ready: Callable[[str], None],
    stopped: Callable[[], Awaitable[object]],
    drain: bool = True,
) -> None:
    from ..controller.controller import running
    from ..controller.doors.http import serving

    async with running(manager, database, token) as controller:
        if len(manager.topology.hosts) == 1:
            await controller.root.device.complete.wait()
        async with serving(controller, listener):
            gc.freeze()
            host, port = listener.getsockname()[:2]
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
            await stopped()
            if drain:
                log.info("draining")
                await controller.drain()
            controller.jobs.watches.close()


def _prepare_process(level: int) -> None:
    render = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    steps = structlog.processors
    structlog.configure(
        [steps.add_log_level, steps.TimeStamper("iso"), steps.format_exc_info, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    sys.setswitchinterval(0.001)  # The database's thread needs the GIL briefly, and often.
    gc.set_threshold(50_000, 20, 100)  # Jobs in memory are many objects and few cycles.


def _stop_signal() -> asyncio.Event:
    """Set by the first SIGTERM or SIGINT. A second ends the process at once, which loses nothing either."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in signal.SIGTERM, signal.SIGINT:
        loop.add_signal_handler(number, lambda: os._exit(1) if stop.is_set() else stop.set())
    return stop


def _files(data: Path, storage: str) -> Path:
    if storage and not storage.startswith("file://"):
        raise Fault("bad-option", f"'{storage}' is not the address of a store.", "Use file://….")
    return (Path(unquote(storage.removeprefix("file://"))) if storage else data / "files").resolve()


def _token(file: Path) -> str:
    file.touch(mode=0o600)
    if not file.read_text().strip():
        file.write_text(secrets.token_urlsafe() + "\n")
    return file.read_text().strip()


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]") or "127.0.0.1", int(port)), family=family, backlog=2048)
    except (OSError, ValueError, OverflowError) as error:
        raise Fault(
            "bad-option", f"Cannot listen on {address}: {error}.", "Choose another with --http HOST:PORT."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _sole_user(database: str) -> Generator[None]:
    if not database.startswith("sqlite:///"):
        yield
        return
    file = Path(database.removeprefix("sqlite:///")).resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.with_name(f"{file.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Fault(
                "database-in-use", f"Another controller uses {file}.", "Stop it, or choose other --data."
            ) from None
        yield
