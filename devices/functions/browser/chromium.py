"""Starts and stops this engine's Chromium. It is a child of the engine, and is killed with it.

Three layers keep a page from reaching anything. First, every request goes to `requests.py`. Second, Chromium resolves
no host name or address. Third, it runs confined: it can open no network socket, and can read only its installation, the
fonts and its own profile.
"""

import atexit
import math
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from ....model.failure import Fault
from ...engine.sandbox import start_confined, system_files
from ...formats.fonts import font_files
from . import INSTALL_REMEDY, find_program
from .devtools import CommandFailed, Crashed, DevTools
from .tab import Tab

_STARTING_SECONDS = 60
_OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-startup-window",
    "--hide-scrollbars",
    "--mute-audio",
    "--disable-dev-shm-usage",  # /dev/shm is tiny in a container.
    "--font-render-hinting=none",  # Hinting would space the letters for a screen's pixels.
    "--blink-settings=lazyLoadEnabled=false",
    # With these, a tab uses one process for all its pages and frames, and does not keep the pages that it has left.
    "--disable-site-isolation-trials",
    "--disable-features=BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,IsolateSandboxedIframes,"
    "OriginAgentClusterDefaultEnabled,SpareRendererForSitePerProcess,PaintHolding,HttpsUpgrades,Translate",
    "--disable-background-timer-throttling",  # Our windows are minimized.
    "--disable-renderer-backgrounding",
    "--disable-backgrounding-occluded-windows",
    "--window-size=16,16",  # A page has a viewport of its own size, and nobody sees the frames that are drawn.
    # Pauses do not matter here, so garbage is collected seldom, and in the way that takes the least CPU.
    "--js-flags=--min-semi-space-size=32 --no-flush-bytecode --no-memory-reducer --no-incremental-marking "
    "--single-threaded-gc",
    "--enable-features=NetworkServiceInProcess2",
    "--disable-gpu",
    "--in-process-gpu",
]
_NO_CONNECTIONS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--disable-extensions",
    "--disable-sync",
]
_PIPE_ON_3_AND_4 = ["/bin/sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh"]
"""Chromium reads commands from descriptor 3 and answers on 4, but `subprocess` can only pass it standard input."""
_ALSO_READABLE = ("/proc", "/sys/devices", "/etc/chromium", "/etc/passwd", "/etc/nsswitch.conf")
"""Chromium's own sandbox needs /proc. Landlock still hides the memory, variables and files of other processes."""


class Chromium:
    def __init__(self, program: Path, *options: str) -> None:
        self._folder = Path(tempfile.mkdtemp())
        self._tabs: dict[bool, Tab] = {}
        self._resetting: threading.Thread | None = None
        ours, theirs = socket.socketpair()
        self._devtools = DevTools(ours)
        profile = f"--user-data-dir={self._folder}/profile"
        command = [*_PIPE_ON_3_AND_4, program, *_OPTIONS, *_NO_CONNECTIONS, *options, profile]
        variables = os.environ | dict.fromkeys(("HOME", "TMPDIR"), str(self._folder))
        variables |= dict.fromkeys(("DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"), "disabled:")
        readable = [*system_files(), *map(Path, _ALSO_READABLE), program.parent, *font_files(), self._folder]
        quiet = subprocess.DEVNULL
        with theirs:
            self._process = start_confined(
                lambda: subprocess.Popen(command, env=variables, stdin=theirs.fileno(), stdout=quiet, stderr=quiet),
                readable,
            )
        atexit.register(self.stop)
        try:
            self._devtools.deadline = time.monotonic() + _STARTING_SECONDS
            # Sent to the browser and not to a tab, this also intercepts the requests of frames and workers.
            self._devtools.call("Fetch.enable")
            self._devtools.deadline = math.inf
        except BaseException:
            self.stop()
            raise

    @property
    def alive(self) -> bool:
        """Whether Chromium runs. This first waits for the last tab to be reset, since a tab that hangs stops it."""
        if self._resetting:
            self._resetting.join()
        return self._process.poll() is None

    def tab(self, scripts: bool) -> Tab:
        """Returns the tab for pages with scripts or the one for pages without. Each has its own process."""
        if scripts not in self._tabs:
            self._tabs[scripts] = Tab(self._devtools, scripts)
        return self._tabs[scripts]

    def release(self, tab: Tab) -> None:
        """Resets the tab in the background, because that takes as long as printing a short page."""

        def reset() -> None:
            try:
                tab.reset()
            except (Crashed, CommandFailed, TimeoutError):
                self.stop()

        self._resetting = threading.Thread(target=reset)
        self._resetting.start()

    def stop(self) -> None:
        if self._process.poll() is None:
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        self._process.kill()
        self._process.wait()
        self._devtools.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        atexit.unregister(self.stop)


_current: Chromium | None = None


def running(settings: Mapping[str, Any]) -> Chromium:
    """Returns this engine's Chromium, and starts it if it is not running."""
    global _current
    if _current and not _current.alive:
        _current.stop()
        _current = None
    _current = _current or _start(find_program(settings))
    return _current


def _start(program: Path | None) -> Chromium:
    """Tries Chromium's own sandbox first. That does not work for root, or in containers that forbid user namespaces."""
    if program and os.geteuid() != 0:
        with suppress(Crashed):
            return Chromium(program)
    if program:
        with suppress(Crashed):
            chromium = Chromium(program, "--no-sandbox")
            _warn_once("Chromium runs without its own sandbox, which needs user namespaces and a user other than root.")
            return chromium
    _warn_once(f"Chromium ({program or 'not found'}) does not start, so the default flows convert HTML without it.")
    raise Fault("missing-program", "Chromium is not installed, or does not start.", INSTALL_REMEDY, "system")


@cache
def _warn_once(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
