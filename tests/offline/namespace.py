"""Runs a command in a network namespace of its own, and reports where its processes tried to connect or send."""

import os
import re
import subprocess

from tests.paths import ROOT

# Only loopback exists here. Names are looked up at a port of it, and a resolver's Unix socket in /run is hidden.
_SET_UP = """
ip link set lo up
for file in hosts resolv.conf nsswitch.conf; do mount --bind "$0/$file" "/etc/$file"; done
mount -t tmpfs none /run
"$@"
"""
_FILES = {"hosts": "127.0.0.1 localhost", "resolv.conf": "nameserver 127.0.0.1", "nsswitch.conf": "hosts: files dns"}
_UNSHARE = "unshare --net --mount --pid --mount-proc --fork --kill-child"
_STRACE = "strace --follow-forks --seccomp-bpf --quiet=all --decode-pids=comm --signal=none"
_ADDRESS = re.compile(r'sa_family=AF_INET6?, sin6?_port=htons\((\d+)\).*?"([^"]*)"')
RESOLVER = "127.0.0.1:53"


def attempts_of(command, folder):
    """Each `HOST:PORT` that was tried, with the first system call that tried it. A look-up shows as `RESOLVER`."""
    for name, line in _FILES.items():
        (folder / name).write_text(line + "\n")
    trace = folder / "trace"
    traced = [*_STRACE.split(), "--trace=connect,sendto,sendmsg,sendmmsg", f"--output={trace}", *command]
    as_root = ["--map-root-user"] if os.geteuid() else []
    isolated = [*_UNSHARE.split(), *as_root, "sh", "-ec", _SET_UP, folder, *traced]
    done = subprocess.run(isolated, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    attempts = {}
    for call in trace.read_text().splitlines():
        for port, host in _ADDRESS.findall(call):
            attempts.setdefault(f"{host.removeprefix('::ffff:')}:{port}", call)
    return attempts
