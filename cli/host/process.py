"""Sets up a host's process: its log, its signal handlers and its listening socket."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

from ...devices.duty import is_outage, report_unexpected
from ...model.failure import Fault

log = structlog.get_logger()

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def prepare(log_level: int) -> None:
    render = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    steps = structlog.processors
    structlog.configure(
        [steps.add_log_level, steps.TimeStamper("iso"), steps.format_exc_info, render],
        wrapper_class=structlog.make_filtering_bound_logger(log_level),
        logger_factory=lambda *_: _StandardError(),
    )
    logging.basicConfig(handlers=[_LibraryLog()], level=logging.WARNING)
    sys.setswitchinterval(0.001)  # The database's thread needs the GIL briefly, and often.
    gc.freeze()  # The imported modules need never be searched for garbage.
    # Jobs in memory are many objects and few cycles. The young generation stays small enough to scan in 30 ms.
    gc.set_threshold(50_000, 2, 700)


class _StandardError:
    """Drops a line that cannot be written, as on a full disk. Raising would break the work that logs a failure."""

    def write(self, line: str) -> None:
        with suppress(OSError):
            sys.stderr.write(line + "\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = write


class _LibraryLog(logging.Handler):
    """Forwards libraries' log records to our log. asyncio and gRPC report uncaught exceptions that way."""

    _last_warning = ("", 0.0)

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        library, message = record.name.partition(".")[0], record.getMessage()
        if error and not is_outage(error):
            report_unexpected(error, library, reason=message)
            return
        # Without file descriptors, asyncio repeats one warning thousands of times a second. Once a minute is enough.
        warning = (message, record.created // 60)
        if warning != self._last_warning:
            self._last_warning = warning
            log.warning("a library warns", library=library, reason=f"{message}: {error}" if error else message)


@dataclass
class Signals:
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    reload: asyncio.Event = field(default_factory=asyncio.Event)

    def listen(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._on_stop)
        loop.add_signal_handler(signal.SIGINT, self._on_stop)
        loop.add_signal_handler(signal.SIGHUP, self._on_hang_up, sys.stderr.isatty())

    def _on_stop(self) -> None:
        """A second signal ends the process at once. No job is lost by that."""
        if self.stop.is_set():
            os._exit(1)
        self.stop.set()

    def _on_hang_up(self, had_terminal: bool) -> None:
        """SIGHUP asks for a reload, unless it came because the terminal was closed."""
        if had_terminal and not sys.stderr.isatty():
            os._exit(1)
        self.reload.set()


def listener(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = socket.create_server((host.strip("[]") or "127.0.0.1", int(port)), family=family, backlog=2048)
    except (OSError, ValueError, OverflowError, TypeError) as error:
        reason = str(error.strerror).partition(" (")[0] if isinstance(error, OSError) else "it is not a host and port"
        remedy = "Choose another address with --http HOST:PORT."
        raise Fault("bad-option", f"Cannot listen on {address}: {reason}.", remedy) from None
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def url_of(bound: socket.socket) -> str:
    """Returns the URL at which a client on this machine reaches the socket."""
    host, port = bound.getsockname()[:2]
    host = _LOOPBACK_FOR.get(host) or host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
