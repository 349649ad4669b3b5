"""Real clusters for tests and benchmarks: the installed command, in processes of its own, spoken to over HTTP."""

import errno
import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

import httpx

OAKGALL = str(Path(sys.executable).with_name("oakgall"))
TOKEN = "test-token"
PROBE_ONLY = """
devices: {probe: {function: probe, slots: 2}}
flows: {probe: {params: {sleep: {}}, stages: [{run: probe, with: {sleep: $sleep}}]}}
"""


_reserved_ports = []


def free_port():
    """One that stays free: the system gives outgoing connections higher ports, and no other test gets this one."""
    while True:
        port, claim = random.randrange(10_000, 32_000), socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0oakgall-test-port-{port}")  # This name is held for as long as this process lives.
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _reserved_ports.append(claim)
            return port


def eventually(look, seconds=90):
    """The first true answer of `look`, for a change in another process that sends no signal of its own."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return seen


class Cluster:
    """`topology` is YAML text; without it the default runs. `options` are more arguments for `oakgall up`.

    `wrapper` is a command that runs each process, such as `prlimit`.
    """

    def __init__(self, folder, topology=None, options=(), env=None, wrapper=()):
        self.wrapper = wrapper
        self.folder = folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = folder / "main"
        self.file = folder / "topology.yaml"
        self.file.write_text(topology or "extends: default")
        self.options = list(options)
        self.env = os.environ | {"OAKGALL_TOKEN": TOKEN, "XDG_STATE_HOME": str(folder)} | (env or {})
        self.processes = {}
        self.url = "http://127.0.0.1:0"
        self.http = httpx.Client(
            headers={"Authorization": f"Bearer {TOKEN}", "Accept": "application/json"}, timeout=170, verify=False
        )

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)
        self.http.close()

    def spawn(self, name, *arguments):
        """Start `oakgall ARGUMENTS`, and return the line by which it says that it runs."""
        # In a session of its own, as a service is: its low-priority engines then do not yield to other tests.
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                [*self.wrapper, OAKGALL, *arguments],
                stdout=subprocess.PIPE,
                stderr=log,
                env=self.env,
                text=True,
                start_new_session=True,
            )
        self.processes[name] = process
        line = process.stdout.readline()
        assert line, self.log(name)
        return line

    def up(self):
        """Start the controller; after a kill, on the same port again."""
        address = self.url.partition("://")[2]
        line = self.spawn("main", "up", self.file, "--data", self.data, "--http", address, *self.options)
        self.http.base_url = self.url = re.search(r"https?://[\d.:]+", line)[0]

    def join(self, host, name=None, options=()):
        """A replica of a host needs a `name` of its own."""
        name = name or host
        self.spawn(name, "join", self.file, "--host", host, "--data", self.folder / name, *options)

    def kill(self, name="main", how=signal.SIGKILL):
        process = self.processes.pop(name)
        process.send_signal(how)
        process.communicate()
        return process.returncode

    def log(self, name="main"):
        return (self.folder / f"{name}.log").read_text()

    def command(self, *arguments, **options):
        """Run `oakgall ARGUMENTS` as a client of this cluster."""
        env = self.env | {"OAKGALL_URL": self.url}
        return subprocess.run([OAKGALL, *map(str, arguments)], capture_output=True, text=True, env=env, **options)

    def post(self, flow, *files, **params):
        """Send a form. A file is a path, or a name with its content. Underscores in names are sent as they are."""
        parts = [("file", (each.name, each.read_bytes()) if isinstance(each, Path) else each) for each in files]
        return self.http.post(f"/v1/flows/{flow}", files=parts, data={name: str(each) for name, each in params.items()})

    def run(self, flow, *files, **params):
        """The job, whatever its state. A refusal fails the test."""
        answer = self.post(flow, *files, **params).json()
        assert "state" in answer, answer
        return answer

    def caller(self, path, body=None):
        """A function that repeats one request, for timing: httpx's own work would be much of a short call."""
        connection = HTTPConnection(self.url.removeprefix("http://"))

        def call(body=body):
            connection.request("POST" if body else "GET", path, body, dict(self.http.headers))
            answer = connection.getresponse()
            content = answer.read()
            assert answer.status < 300, content
            return content

        return call

    def job(self, job, wait=0):
        return self.http.get(f"/v1/jobs/{job['id']}", params={"wait": wait}).json()

    def settled(self, job):
        return self.job(job, wait=150)

    def steer(self, job, action, **form):
        return self.http.post(f"/v1/jobs/{job['id']}/{action}", data=form)

    def history(self, job):
        return self.http.get(f"/v1/jobs/{job['id']}/history").json()

    def download(self, file):
        return self.http.get(file["href"]).raise_for_status().content

    def devices(self):
        """Every device of the tree, by its path."""
        found, pending = {}, [self.http.get("/v1/tree").json()]
        for device in pending:
            found[device["path"]] = device
            pending += device["devices"]
        return found

    def all_ready(self):
        eventually(lambda: all(device["state"] != "gone" for device in self.devices().values()))
