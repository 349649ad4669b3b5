"""No Kubernetes, Docker or systemd runs here. The files are held against their schemas, and their commands are run."""

import asyncio
import base64
import os
import random
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from http.client import HTTPResponse
from importlib.metadata import version

import grpc
import httpx
import kubernetes_validate
import pytest
import yaml
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from oakgall.cli.host.relay import Relay
from oakgall.cli.host.reload import issue_certificates, read_topology
from oakgall.cli.kubernetes.portable import PortableTopology
from oakgall.messenger.health import Health
from oakgall.model.failure import Fault
from tests.cluster import OAKGALL, TOKEN, Cluster, eventually, free_port
from tests.hosts.rack import ONE_HOST, inputs, results, run_example, status
from tests.paths import ROOT

DEPLOY = ROOT / "deploy"
TOPOLOGY = """
devices:
  carrier: {function: transfer, slots: 1}
  wing:
    host: middle
    flows: {relay: [{run: probe}]}
    devices: {far: {function: probe, host: edge, memory: 300}}
flows: {probe: [{run: relay}]}
sources: {dms: {type: http, url: "http://127.0.0.1:9/{key}", headers: {Authorization: "${DMS_TOKEN}"}}}
"""
ADDRESSES = {f"oakgall-{name}": f"127.0.0.{n}" for n, name in enumerate(("main", "main2", "middle", "edge"), 1)}
"""Each pod has an address of its own, and the same ports."""


def deploy(file, *options, env=None):
    done = subprocess.run([OAKGALL, "deploy", file, *options], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    objects = list(yaml.safe_load_all(done.stdout))
    for each in objects:
        kubernetes_validate.validate(each, "1.36", strict=True)
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}, done.stderr


def moved(text, places):
    """Paths, names and ports of a container, as they are on this machine."""
    return re.sub("|".join(map(re.escape, sorted(places, key=len, reverse=True))), lambda m: str(places[m[0]]), text)


class Pod:
    """Does for one pod what the kubelet would: mounts, environment, command and probes."""

    def __init__(self, cluster, name, objects, secrets, ports):
        spec = objects["Deployment", name.rstrip("2")]["spec"]["template"]["spec"]
        (self.container,) = spec["containers"]
        self.address, self.ports = ADDRESSES[name], ports
        mounts = {each["name"]: each["mountPath"] for each in self.container["volumeMounts"]}
        places = {path: cluster.folder / name / volume for volume, path in mounts.items() if path != "/tmp"}
        places |= {f"0.0.0.0:{port}": f"{self.address}:{ours}" for port, ours in ports.items()}
        for service in (each for (kind, _), each in objects.items() if kind == "Service"):
            host = service["spec"]["selector"]["app.kubernetes.io/component"]
            addresses = [address for pod, address in ADDRESSES.items() if pod.rstrip("2") == f"oakgall-{host}"]
            places[f"{service['metadata']['name']}:7400"] = ",".join(f"{each}:{ports[7400]}" for each in addresses)
            if service["spec"].get("clusterIP") == "None":
                places[service["metadata"]["name"]] = ",".join(addresses)
        for volume in spec["volumes"]:
            (folder := cluster.folder / name / volume["name"]).mkdir(parents=True)
            if "configMap" in volume:
                for file, text in objects["ConfigMap", volume["configMap"]["name"]]["data"].items():
                    (folder / file).write_text(moved(text, places))
            if "secret" in volume:
                for file, content in objects["Secret", volume["secret"]["secretName"]]["data"].items():
                    (folder / file).write_bytes(base64.b64decode(content))
        cluster.env = {"PATH": os.environ["PATH"], "HOME": str(cluster.folder / name / "data")}
        for source in self.container.get("envFrom", ()):
            cluster.env |= secrets[source["secretRef"]["name"]]
        for variable in self.container["env"]:
            named = variable.get("valueFrom", {}).get("secretKeyRef")
            cluster.env[variable["name"]] = secrets[named["name"]][named["key"]] if named else variable["value"]
        self.env = cluster.env
        cluster.spawn(name, *(moved(argument, places) for argument in self.container["args"]))

    def url(self, port=8420):
        return f"http://{self.address}:{self.ports[port]}"

    def passes(self, kind):
        probe = self.container[f"{kind}Probe"]
        if "httpGet" in probe:
            with suppress(httpx.TransportError):  # As for the kubelet, a broken connection is a failed probe.
                return status(self.url(probe["httpGet"]["port"]), probe["httpGet"]["path"]) == 200
            return False
        address = f"{self.address}:{self.ports[probe['grpc']['port']]}"
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            answer = HealthStub(channel).Check(HealthCheckRequest(service=probe["grpc"].get("service")), timeout=60)
        return answer.status == HealthCheckResponse.SERVING


@pytest.fixture
def idle_cluster(tmp_path):
    cluster = Cluster(tmp_path, TOPOLOGY)
    yield cluster
    cluster.__exit__()


def test_the_pods_commands_make_a_working_cluster(idle_cluster, postgres, s3_server):
    cluster = idle_cluster
    objects, advice = deploy(cluster.file, "--storage", f"s3://{s3_server.new_bucket()}")
    own = {"OAKGALL_TOKEN": TOKEN, "OAKGALL_DATABASE": postgres.new_database(), "DMS_TOKEN": "secret"}
    assert ", ".join(sorted(own)) in advice
    assert objects["Deployment", "oakgall-main"]["spec"]["replicas"] == 2
    scaling = objects["HorizontalPodAutoscaler", "oakgall-edge"]["spec"]["metrics"][0]["external"]["metric"]
    assert scaling["selector"]["matchExpressions"][0]["values"] == ["probe", "relay"]
    assert not any("ca.key" in each.get("data", ()) for each in objects.values())

    ports = {port: free_port() for port in (7399, 7400, 8420)}
    secrets = {"oakgall": own, "oakgall-storage": s3_server.env}
    edge = Pod(cluster, "oakgall-edge", objects, secrets, ports)
    assert edge.passes("startup") and not edge.passes("readiness") and not own.keys() & edge.env.keys()
    middle, active, standby = (
        Pod(cluster, f"oakgall-{name}", objects, secrets, ports) for name in ("middle", "main", "main2")
    )
    # A rollout ends when every pod is ready, and the service then sends callers to any of them.
    eventually(lambda: all(pod.passes("readiness") for pod in (edge, middle, active, standby)))
    cluster.http.base_url = standby.url()
    large = random.Random(1).randbytes(8 << 20)
    assert cluster.download(cluster.run("probe", ("large", large))["files"][0]) == large

    cluster.http.base_url = active.url()
    assert results(cluster, cluster.run("probe", *(sent := inputs(2)))) == sent
    assert f'{scaling["name"]}{{operation="relay"}}' in cluster.http.get("/metrics").text

    # A caller of a controller that freezes is let go, and the one that wakes up becomes a standby and ready.
    with socket.create_connection((standby.address, ports[8420]), timeout=60) as caller:
        caller.sendall(b"GET /healthz HTTP/1.1\r\nHost: oakgall\r\n\r\n")
        (answer := HTTPResponse(caller)).begin()
        assert answer.read() == b"ok\n"
        cluster.processes["oakgall-main"].send_signal(signal.SIGSTOP)
        assert caller.recv(1) == b""
    cluster.processes["oakgall-main"].send_signal(signal.SIGCONT)
    eventually(lambda: standby.passes("readiness") and active.passes("readiness"))
    assert cluster.kill("oakgall-main2", signal.SIGTERM) == cluster.kill("oakgall-edge", signal.SIGTERM) == 0
    eventually(lambda: active.passes("readiness"))
    assert "unexpected error" not in cluster.log("oakgall-main") + cluster.log("oakgall-main2")


def test_one_host_without_a_bucket_gets_a_volume_and_no_standby(tmp_path):
    (file := tmp_path / "topology.yaml").write_text("extends: default")
    objects, _ = deploy(file, "--name", "docs")
    assert [kind for kind, _ in objects] == ["ConfigMap", "Service", "PersistentVolumeClaim", "Deployment"]
    assert objects["Deployment", "docs-main"]["spec"]["replicas"] == 1


def test_every_pod_gets_the_service_account(tmp_path):
    (file := tmp_path / "topology.yaml").write_text(TOPOLOGY)
    objects, _ = deploy(file, "--service-account", "bucket-user")
    pods = [each["spec"]["template"]["spec"] for (kind, _), each in objects.items() if kind == "Deployment"]
    assert [(pod["serviceAccountName"], pod["automountServiceAccountToken"]) for pod in pods] == [
        ("bucket-user", False)
    ] * 3
    refused = subprocess.run([OAKGALL, "deploy", file, "--service-account", "No Name"], capture_output=True, text=True)
    assert refused.returncode and "is not the name of a service account" in refused.stderr


@pytest.mark.parametrize(
    ("peers", "health", "refusal"), [("one:8420", "127.0.0.1:7399", "with no port"), ("one,::1", "", "needs --health")]
)
def test_peers_that_could_never_be_found_are_refused(peers, health, refusal):
    with pytest.raises(Fault, match=refusal):
        Relay(peers, 8420, health, Health())


def test_a_standby_passes_on_no_more_connections_than_it_has_files_for(monkeypatch):
    address, leader = f"127.0.0.1:{free_port()}", Health()

    async def main(server):
        monkeypatch.setattr("resource.getrlimit", lambda _: (10, 10))
        relay = Relay("127.0.0.1", server.getsockname()[1], address, Health())
        await relay._find_leader()
        (first, taken), (second, also_taken), (third, refused) = (socket.socketpair() for _ in range(3))
        with first, second, third:
            assert [relay.forward(each) for each in (taken, also_taken, refused)] == [True, True, False]
            (await asyncio.get_running_loop().sock_accept(server))[0].close()
            await asyncio.wait(relay._connections, return_when=asyncio.FIRST_COMPLETED)
            assert relay.forward(refused)

    async def with_leader():
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.setblocking(False)
            async with leader.serving(address), leader.leading():
                await main(server)

    asyncio.run(with_leader())


def test_the_pods_get_the_modules_of_custom_steps_and_the_revoked_certificates(tmp_path):
    for name in "steps", "hooks", "unused":
        (tmp_path / f"{name}.py").write_text("def stamp(document, params, work):\n    return document\n")
    flows = 'flows: {stamped: [{call: "steps:stamp", before: "hooks.py:stamp"}]}'
    (file := tmp_path / "topology.yaml").write_text(f"devices: {{own: {{function: custom, host: scan}}}}\n{flows}")
    issue_certificates(read_topology(file))
    run_example("Revoke the certificate of scan", tmp_path)
    objects, _ = deploy(file)
    assert objects["ConfigMap", "oakgall"]["data"].keys() == {"topology.yaml", "steps.py", "hooks.py"}
    assert "revoked.pem" in objects["Secret", "oakgall-main-tls"]["data"]


def test_the_example_files_name_the_image_of_this_version():
    texts = (
        path.read_text() for path in (DEPLOY / "Dockerfile", DEPLOY / "compose.yaml", DEPLOY / "../docs/deploying.md")
    )
    assert set(re.findall(r"oakgall:(\d[\d.]*)", "".join(texts))) == {version("oakgall")}


def test_the_deployed_topology_means_what_the_original_does(tmp_path):
    settings = "{a: 1.10, b: '1.10', c: no, d: [null, '', 1e3], größe: 20:00}"
    (file := tmp_path / "a.yaml").write_text(
        f"extends: default\ndevices: {{x: {{function: probe, settings: {settings}}}}}"
    )
    original = read_topology(file)
    (copy := tmp_path / "b.yaml").write_text(PortableTopology(original, {}).text())
    deployed = read_topology(copy)
    assert deployed.root.children[-1].settings == original.root.children[-1].settings
    assert [each.flow for each in deployed.commands.values()] == [each.flow for each in original.commands.values()]


def test_the_compose_file_is_valid_and_its_commands_make_a_working_cluster(idle_cluster, postgres):
    check = ["-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec", DEPLOY / "compose.yaml"]
    subprocess.run([sys.executable, *check], check=True)
    cluster, services = idle_cluster, yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    url = f"http://127.0.0.1:{free_port()}"
    for name in "main", "ocr":
        places = {
            "/etc/oakgall": DEPLOY,
            "/var/lib/oakgall": cluster.folder / name,
            "/var/lib/oakgall/certificates": cluster.folder / "certificates",
            "0.0.0.0:8420": url.removeprefix("http://"),
            "main:7400": f"127.0.0.1:{free_port()}" if name == "main" else cluster.env["OAKGALL_MAIN"],
            "postgresql://oakgall@database/oakgall": postgres.new_database(),
            "${OAKGALL_TOKEN:?}": TOKEN,
        }
        cluster.env |= {key: moved(value, places) for key, value in services[name]["environment"].items()}
        cluster.spawn(name, *(moved(argument, places) for argument in services[name]["command"]))
    cluster.http.base_url = url
    cluster.all_ready()
    assert cluster.devices()["scanning/reading/ocr"]["host"] == "ocr"


def test_the_systemd_units_are_valid_and_the_controllers_commands_run(idle_cluster):
    cluster = idle_cluster
    places = {"/opt/oakgall/bin/oakgall": OAKGALL, "/etc/oakgall": cluster.folder, "/var/lib": cluster.folder}
    places["/bin/kill"] = "/bin/true"
    for unit in (DEPLOY / "systemd").iterdir():
        (copy := cluster.folder / unit.name).write_text(moved(unit.read_text(), places))
        verdict = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
        assert verdict.returncode == 0 and unit.name not in verdict.stderr, verdict.stderr
    start, check, _ = re.findall(r"^Exec\w+=(.*)", (cluster.folder / "oakgall.service").read_text(), re.MULTILINE)
    cluster.file.write_text(ONE_HOST)
    assert "is ready" in cluster.spawn("main", *shlex.split(start)[1:], "--http", "127.0.0.1:0")
    subprocess.run(shlex.split(check), check=True)
