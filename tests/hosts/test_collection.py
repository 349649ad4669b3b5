"""Collection goes on beside work that takes long, and spares what that work needs."""

import os
from hashlib import sha256
from http.client import HTTPConnection

import msgspec
import pytest

from tests.cluster import Cluster, eventually, free_port

STEPS = """
import time
from pathlib import Path
from oakgall.model.failure import Failure

def early(document, params, work):
    made = document.derive("made.txt", work.keep(b"made of " + work.path(document.file).read_bytes()))
    if document.name == "partly":  # A result with a failure in it is not recorded until its job ends.
        return [made, document.failed(Failure("damaged", "It is damaged."))]
    Path(params["cues"], "begun").touch()
    while not Path(params["cues"], "go").exists():
        time.sleep(0.01)
    return made
"""
TOPOLOGY = """
hosts: {{main: {{address: "127.0.0.1:{port}"}}}}
retention: 1s
devices:
  near: {{function: probe}}
  wing:
    flows: {{slow: [{{call: "steps:early", per: 1 input, with: {{cues: {cues}}}}}]}}
    devices: {{worker: {{function: custom, slots: 1, host: {host}}}}}
flows:
  probe: [{{run: probe}}]
  slow: [{{run: slow}}]
"""


@pytest.fixture(params=["main", "edge"])
def cluster(request, tmp_path):
    (tmp_path / "steps.py").write_text(STEPS)
    with Cluster(tmp_path, TOPOLOGY.format(port=free_port(), cues=tmp_path, host=request.param)) as running:
        if request.param == "edge":
            running.join("edge")
        yield running


def is_stored(cluster, content):
    return any(cluster.data.glob(f"files/??/{sha256(content).hexdigest()}"))


def see_a_newer_file_collected(cluster):
    cluster.run("probe", ("litter", litter := os.urandom(100)))
    eventually(lambda: not is_stored(cluster, litter), 30)


def test_a_long_task_keeps_its_own_files_and_no_others(cluster):
    job = cluster.run("slow", ("partly", b"one"), ("slowly", b"two"), mode="async")
    eventually(lambda: (cluster.folder / "begun").exists() and is_stored(cluster, b"made of one"))
    see_a_newer_file_collected(cluster)
    see_a_newer_file_collected(cluster)
    assert is_stored(cluster, b"made of one")
    on_this_host = "edge" not in cluster.processes
    assert is_stored(cluster, b"made of two") == on_this_host
    (cluster.folder / "go").touch()
    eventually(lambda: cluster.job(job).get("code") == "not-found")
    eventually(lambda: not any(cluster.data.glob("files/??/*")) and not any(cluster.data.glob("files/held/*")))


@pytest.mark.parametrize("cluster", ["main"], indirect=True)
def test_a_stalled_upload_keeps_its_own_files_and_no_others(cluster):
    first, second = os.urandom(100), os.urandom(3 << 20)
    request = cluster.http.build_request("POST", "/v1/flows/probe", files=[("file", first), ("file", second)])
    body, upload = request.read(), HTTPConnection(cluster.url.removeprefix("http://"))
    upload.request("POST", "/v1/flows/probe", body[:-1000], dict(request.headers))
    eventually(lambda: is_stored(cluster, first))
    see_a_newer_file_collected(cluster)
    assert is_stored(cluster, first)
    upload.send(body[-1000:])
    assert msgspec.json.decode(upload.getresponse().read())["state"] == "succeeded"
