"""A real parent on a port of this machine, dialled as its children and as hosts that were set up wrongly would."""

import shutil

import grpc
import psutil
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from oakgall.messenger import certificates
from oakgall.messenger.admission import VERSION, Claims
from oakgall.proto.tree_pb2 import File, Presence
from tests.cluster import Cluster, eventually, free_port
from tests.hosts.rack import FLOWS, inputs, results

PORT, HEALTH = free_port(), free_port()
TOPOLOGY = f"""
hosts: {{main: {{address: "127.0.0.1:{PORT}"}}}}
sources: {{dms: {{type: http, url: "${{NEVER_SET}}/{{key}}"}}}}
devices:
  carrier: {{function: transfer, slots: 1}}
  far: {{function: probe, slots: 2, host: edge}}
  wing: {{host: middle, devices: {{deep: {{function: probe, host: edge-2}}}}}}
{FLOWS}"""


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("edges"), TOPOLOGY)
    cluster.join("edge", options=["--health", f"127.0.0.1:{HEALTH}"])  # Before there is a parent, or a certificate.
    with cluster:
        yield cluster


def channel(tree, host, folder=None):
    authority = (tree.folder / "certificates" / "ca.pem").read_bytes()
    pair = certificates.read(folder or tree.folder / "certificates", host)[1:] if host else ()
    options = [("grpc.ssl_target_name_override", "main"), ("grpc.enable_http_proxy", 0)]
    return grpc.secure_channel(f"127.0.0.1:{PORT}", grpc.ssl_channel_credentials(authority, *pair), options)


def call(over, device="far", parent="", version=VERSION, bucket=""):
    claims = Claims(parent, device, bucket, version)
    with over:
        renew = over.unary_unary("/oakgall.Tree/Renew", File.SerializeToString, Presence.FromString)
        return renew(File(sha256="0" * 64), metadata=tuple(claims.metadata()), timeout=60)


def test_a_declared_child_is_admitted(tree):
    assert call(channel(tree, "edge")) == Presence(present=False)


@pytest.mark.parametrize(
    ("host", "claims", "reason"),
    [
        ("edge-2", {"device": "wing/deep"}, "not a declared child of 'the controller'"),
        ("edge-2", {"device": "wing/deep", "parent": "wing"}, "not a declared child of 'wing' on this host"),
        ("edge-2", {}, "belongs on the host 'edge'"),
        ("edge", {"device": "größe"}, "'größe' is not a declared child"),
        ("edge", {"version": "0.0.1"}, f"The parent runs Oakgall {VERSION}, and the child 0.0.1"),
        ("edge", {"bucket": "s3://other"}, "keeps files in a folder, and the child in s3://other"),
    ],
)
def test_a_host_out_of_its_place_is_told_why_it_is_refused(tree, host, claims, reason):
    with pytest.raises(grpc.RpcError) as refusal:
        call(channel(tree, host), **claims)
    assert refusal.value.code() is grpc.StatusCode.PERMISSION_DENIED and reason in refusal.value.details()


def test_a_stranger_gets_no_connection(tree, tmp_path):
    certificates.issue(tmp_path, ["edge"])
    plain = grpc.insecure_channel(f"127.0.0.1:{PORT}", [("grpc.enable_http_proxy", 0)])
    for stranger in channel(tree, "edge", tmp_path), channel(tree, None), plain:
        with pytest.raises(grpc.RpcError) as refusal:
            call(stranger)
        assert refusal.value.code() is grpc.StatusCode.UNAVAILABLE


def test_every_host_answers_health_checks_for_itself_and_its_devices(tree):
    def serving(over, service):
        answer = HealthStub(over).Check(HealthCheckRequest(service=service), timeout=60)
        return answer.status == HealthCheckResponse.SERVING

    with grpc.insecure_channel(f"127.0.0.1:{HEALTH}", [("grpc.enable_http_proxy", 0)]) as edge:
        eventually(lambda: all(serving(edge, service) for service in ("", "/", "far")))
        tree.kill()
        eventually(lambda: not serving(edge, "/"))
        assert serving(edge, "") and not serving(edge, "far")
    tree.up()
    with channel(tree, "edge") as main:
        assert serving(main, "")


def test_an_unset_variable_fails_only_the_source_that_uses_it(tree):
    assert "NEVER_SET" in tree.run("probe", source="dms", key="1")["error"]["message"]


def test_a_file_crosses_an_edge_once_and_does_not_come_back(tree):
    hosts = [psutil.Process(tree.processes[name].pid) for name in ("main", "edge")]
    tree.run("probe", *inputs(1))
    before, size = [host.io_counters().write_chars for host in hosts], 5 << 20
    sent = inputs(1, size)
    for _ in range(2):
        assert results(tree, tree.run("probe", *sent)) == sent
    written = [round((host.io_counters().write_chars - was) / size) for host, was in zip(hosts, before, strict=True)]
    assert written == [2, 1]  # The controller writes each of the two uploads.


def test_a_file_that_rots_at_the_parent_fails_its_task_by_name(tree):
    eventually(lambda: tree.devices()["far"]["state"] == "ready")
    tree.http.post("/v1/tree/far/drain")
    eventually(lambda: tree.devices()["far"]["state"] == "draining")
    before = set((tree.data / "files").glob("??/*"))
    job = tree.run("probe", *inputs(1), mode="async")
    (stored,) = set((tree.data / "files").glob("??/*")) - before
    stored.write_bytes(b"rotten")
    tree.http.post("/v1/tree/far/resume")
    assert eventually(lambda: tree.history(job))[0]["error"]["code"] == "corrupt-file"


def test_a_host_waits_while_its_files_are_copied_one_by_one(tree):
    (own := tree.folder / "replica/certificates").mkdir(parents=True)
    file = shutil.copy(tree.file, own.parent)
    shutil.copy(tree.folder / "certificates/edge.pem", own)
    assert "waits for ca.pem, edge.key" in tree.spawn("replica", "join", file, "--host", "edge", "--data", own.parent)
    for name in "ca.pem", "edge.key":
        (own / name).symlink_to(tree.folder / "certificates" / name)
    eventually(lambda: "far#2" in tree.devices())
    tree.kill("replica")
