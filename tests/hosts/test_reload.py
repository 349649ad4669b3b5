import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

from tests.cluster import eventually
from tests.hosts.rack import ONE_HOST, has_begun, inputs, logged, reload, results, run_example, two_hosts


def test_a_new_topology_is_applied_and_no_caller_notices(start_cluster):
    cluster = start_cluster(ONE_HOST)
    sent, later = inputs(8), []
    with ThreadPoolExecutor() as callers:
        waiting = callers.submit(cluster.run, "probe", *sent, sleep=0.3)
        eventually(lambda: cluster.devices()["near"]["busy"])
        reload(cluster, ONE_HOST.replace("near", "new") + "  again: [{run: probe}]")
        while "topology applied" not in cluster.log():
            later.append(cluster.run("probe", *inputs(1), mode="async"))
        job = waiting.result()
    assert job["state"] == "succeeded" and results(cluster, job) == sent
    assert len(cluster.history(job)) == len(sent), "running tasks were let finish"
    assert {cluster.settled(each)["state"] for each in later} == {"succeeded"}
    assert cluster.run("again", *inputs(1))["stages"][0]["device"] == "new"


def test_a_bad_topology_is_refused_while_the_old_one_runs(start_cluster):
    cluster = start_cluster(ONE_HOST)
    job = cluster.run("probe", *inputs(1), sleep=600, mode="async")
    reload(cluster, ONE_HOST.replace("function: probe", "function: prob"))
    logged(cluster, "topology.yaml:1: There is no function 'prob'")
    reload(cluster, "devices: {near: {function: render}}\nflows: {render: [{run: render}]}")
    logged(cluster, "Running jobs need 'probe'")
    cluster.steer(job, "cancel")

    with socket.create_server(("127.0.0.1", 0)) as taken:
        hosts = f"hosts: {{main: {{address: '127.0.0.1:{taken.getsockname()[1]}'}}}}\n"
        reload(cluster, hosts + ONE_HOST.replace("slots: 2", "host: edge"))
        logged(cluster, "Cannot listen for other hosts")
    assert cluster.run("probe", *inputs(1))["stages"][0]["device"] == "near"
    assert "topology applied" not in cluster.log()


def test_replicas_come_and_go_and_a_joined_host_reloads(start_cluster):
    cluster = start_cluster(topology := two_hosts())
    cluster.join("edge")
    job = cluster.run("probe", *(sent := inputs(16)), sleep=0.2, mode="async")
    cluster.join("edge", "replica")
    eventually(lambda: "far#2" in cluster.devices())
    cluster.kill("edge")
    reload(cluster, topology.replace("slots: 2", "slots: 3"), "replica")
    eventually(lambda: [each["slots"] for each in cluster.devices().values() if each["state"] == "ready"][1:] == [3])
    assert results(cluster, job) == sent

    job = cluster.run("probe", *inputs(9), sleep=0.3, mode="async")
    has_begun(cluster, job)
    assert cluster.kill("replica", signal.SIGTERM) == 0
    assert {step["attempt"] for step in cluster.history(job)} == {1}


def test_a_host_is_shut_out_by_revocation_by_a_new_authority_and_by_removing_its_device(start_cluster):
    cluster = start_cluster(topology := two_hosts().replace("edge", "scan"))
    lost = cluster.folder / "lost"
    shutil.copytree(cluster.folder / "certificates", lost / "certificates")
    shutil.copy(cluster.file, lost)
    cluster.spawn("lost", "join", lost / "topology.yaml", "--host", "scan", "--data", lost)
    cluster.all_ready()

    run_example("Revoke the certificate of scan", cluster.folder)
    reload(cluster, topology)
    logged(cluster, "This certificate of the host 'scan' is revoked", "lost")
    cluster.join("scan")
    assert results(cluster, cluster.run("probe", *(sent := inputs(1)))) == sent

    run_example("Replace the authority", cluster.folder)
    reload(cluster, topology)
    eventually(lambda: cluster.log().count("topology applied") == 2)
    assert results(cluster, cluster.run("probe", *(sent := inputs(1)))) == sent
    assert not list(lost.glob("files/??/*"))

    reload(cluster, topology.replace("far:", "other:").replace("host: scan", "host: edge"))
    logged(cluster, "'far' is not a declared child", "scan")
    assert "far" not in cluster.devices()
