"""Starts a program that can read only the files that it is given, and cannot open a network socket.

LibreOffice follows some kinds of link in a document whatever its settings say. It would fetch a URL, or print any file
of the host on the page. Linux's Landlock and seccomp block all such links, including kinds that we do not know. For
Chromium they are a second line of defence.
"""

import ctypes
import errno
import os
import socket
import struct
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

_Started = TypeVar("_Started")

# From linux/landlock.h. The system calls have these numbers on every common architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _READ_FILE = 1, 1, 1 << 2

_SYSTEM_FILES = """
    /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/lib /usr/local/lib64 /usr/local/share
    /etc/ld.so.cache /etc/fonts /var/cache/fontconfig /etc/localtime /dev/null /dev/urandom /proc/cpuinfo
    /sys/devices/system/cpu /sys/kernel/mm /proc/sys/vm
"""
"""Not all of /usr is listed, since data is often kept in /usr/src/app or /usr/local/var."""

NO_LANDLOCK_WARNING = (
    "This system lacks Landlock, so an office file can have LibreOffice print other files of this host."
)


def start_confined(start: Callable[[], _Started], readable: Iterable[Path]) -> _Started:
    """Calls `start` in a new thread, because the restrictions apply to one thread and the processes that it starts."""

    def restrict_and_start() -> _Started:
        if sys.platform == "linux":
            _forbid_network()
        if can_limit_reading():
            _limit_reading(readable)
        return start()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(restrict_and_start).result()


def system_files() -> list[Path]:
    """Returns the files that any program must read to run. `LD_LIBRARY_PATH` serves programs installed by hand."""
    libraries = filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return list(map(Path, (*_SYSTEM_FILES.split(), *libraries)))


def can_limit_reading() -> bool:
    """Returns False on a kernel without Landlock, or in a container that hides it."""
    with suppress(OSError):
        return sys.platform == "linux" and _system_call(_CREATE_RULESET, None, 0, _ASK_VERSION) > 0
    return False


def _forbid_network() -> None:
    """Loads a seccomp filter. That also sets the flag `no_new_privs`, which Landlock requires."""
    import pyseccomp

    seccomp: Any = pyseccomp
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    rules.add_rule(seccomp.ERRNO(errno.EACCES), "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    rules.load()


def _limit_reading(readable: Iterable[Path]) -> None:
    handled = struct.pack("=Q", _READ_FILE)
    with os.fdopen(_system_call(_CREATE_RULESET, handled, len(handled), 0), "rb", buffering=0) as ruleset:
        for path in filter(os.path.exists, readable):
            descriptor = os.open(path, os.O_PATH)
            try:
                _system_call(_ADD_RULE, ruleset.fileno(), _PATH_BENEATH, struct.pack("=Qi", _READ_FILE, descriptor), 0)
            finally:
                os.close(descriptor)
        _system_call(_RESTRICT_SELF, ruleset.fileno(), 0)


def _system_call(*arguments: int | bytes | None) -> int:
    typed = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := ctypes.CDLL(None, use_errno=True).syscall(*typed)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
