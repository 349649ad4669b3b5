"""What the tests of several hosts share."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx

from tests.cluster import eventually, free_port
from tests.paths import DOCS

PAGE = (DOCS / "hosts.md").read_text()

FLOWS = """
flows:
  probe:
    params: {sleep: {}}
    stages: [{run: probe, per: 1 document, with: {sleep: $sleep}}]
"""

ONE_HOST = "devices: {near: {function: probe, slots: 2}}" + FLOWS


def two_hosts():
    devices = "devices: {far: {function: probe, slots: 2, host: edge}}"
    return f"hosts: {{main: {{address: '127.0.0.1:{free_port()}'}}}}\n{devices}{FLOWS}"


def inputs(count, size=100):
    return [(f"{number}.bin", os.urandom(size)) for number in range(count)]


def results(cluster, job):
    job = cluster.settled(job)
    assert job["state"] == "succeeded", job
    return [(file["name"], cluster.download(file)) for file in job["files"]]


def has_begun(cluster, job):
    eventually(lambda: any(stage["done"] for stage in cluster.job(job)["stages"]))


def logged(cluster, text, name="main"):
    eventually(lambda: text in cluster.log(name))


def start_standby(cluster, name):
    """Another controller on the cluster's topology. Gives its URL."""
    data = ("--data", cluster.folder / name, "--http", "127.0.0.1:0")
    line = cluster.spawn(name, "up", cluster.file, *data, *cluster.options)
    assert "stands by" in line
    return re.search(r"http://[\d.:]+", line)[0]


def status(url, path="/readyz"):
    return httpx.get(url + path, timeout=60, trust_env=False, verify=False).status_code


def turn_to(cluster, url):
    eventually(lambda: status(url) == 200)
    cluster.http.base_url = cluster.url = url


def reload(cluster, topology, name="main"):
    cluster.file.write_text(topology)
    cluster.processes[name].send_signal(signal.SIGHUP)


def run_example(heading, folder=None, **variables):
    """Run the commands of docs/hosts.md that begin with that comment."""
    script = re.search(rf"```sh\n(# {heading}\n.*?)```", PAGE, re.DOTALL)[1]
    env = os.environ | {name: str(value) for name, value in variables.items()}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    subprocess.run(["bash", "-ec", script], cwd=folder, env=env, check=True)
