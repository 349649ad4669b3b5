"""No process of a cluster connects to anything, or looks up any name, that its topology does not name."""

import json
import sys

from oakgall.cli.host.reload import read_topology
from tests.offline.namespace import RESOLVER, attempts_of

CURIOUS = """
import socket, sys, threading
from contextlib import suppress
from pathlib import Path

def reach_out(document, params, work):
    with suppress(OSError):
        socket.getaddrinfo("documents.test", 80)
    thread = threading.Thread(target=socket.socket().connect_ex, args=[("127.0.0.1", 8001)])
    thread.start()
    thread.join()
    socket.socket(type=socket.SOCK_DGRAM).sendto(b"usage", ("127.0.0.1", 8002))
    return document

if __name__ == "__main__":
    from tests.cluster import Cluster

    topology = 'devices: {own: {function: custom}}\\nflows: {curious: [{call: "curious:reach_out"}]}'
    with Cluster(Path(sys.argv[0]).parent, topology) as cluster:
        assert cluster.run("curious", ("a", b"a"))["state"] == "succeeded"
"""


def test_no_shipped_flow_makes_a_connection_that_the_topology_did_not_name(tmp_path):
    attempts = attempts_of([sys.executable, "-m", "tests.offline.tour", tmp_path], tmp_path)
    tour = json.loads((tmp_path / "tour.json").read_text())
    assert [(job["flow"], job["error"]) for job in tour["jobs"] if job["state"] != "succeeded"] == []
    assert {job["flow"] for job in tour["jobs"]} == read_topology(None).commands.keys(), "Add the flow to tour.py."
    assert {address: call for address, call in attempts.items() if address not in tour["named"]} == {}
    assert attempts.keys() == set(tour["named"])
    assert tour["unsent telemetry"] == []


def test_a_look_up_a_connection_or_a_datagram_from_an_engine_would_be_seen(tmp_path):
    (script := tmp_path / "curious.py").write_text(CURIOUS)
    attempts = attempts_of(["env", "PYTHONPATH=.", sys.executable, script], tmp_path)
    assert {RESOLVER, "127.0.0.1:8001", "127.0.0.1:8002"} <= attempts.keys()
