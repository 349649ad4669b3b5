"""The Python client, against real controllers that are killed where it hurts."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from msgspec.structs import replace

from oakgall.client import Client, Fault
from tests.cluster import TOKEN, Cluster

PROBE_ONLY = """
devices: {p: {function: probe}}
flows: {probe: {params: {sleep: {}}, stages: [{run: probe, with: {sleep: $sleep}}]}}
"""


@pytest.fixture(scope="module")
def mortal(tmp_path_factory):
    """A cluster that the tests kill and start again."""
    with Cluster(tmp_path_factory.mktemp("mortal"), PROBE_ONLY) as running:
        yield running


def survive(cluster, call):
    """Make `call(kill)`, and start the controller again once it has killed it. Only the first `kill()` counts."""
    killed = threading.Event()

    def kill():
        if not killed.is_set():
            cluster.kill()
            killed.set()

    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(call, kill)
        assert killed.wait(60), outcome.result()
        cluster.up()
        return outcome.result()


def test_files_go_up_and_come_down_and_overwrite_nothing(cluster, tmp_path):
    (original := tmp_path / 'Straße "1".bin').write_bytes(bytes(3_000_000))
    reports = []
    with Client(cluster.url, TOKEN) as client:
        job = client.run("probe", [original], {"sleep": 0.1}, cmd_id="client-1", on_progress=reports.append)
        assert [each.id for each in client.jobs(cmd_id="client-1")] == [job.id]
        saved = client.download(job.files[0], original)
        with pytest.raises(Fault, match="Did you mean 'sleep'"):
            client.run("probe", params={"slep": 1})
    assert (job.files[0].name, saved.name) == ("Straße _1_.bin", 'Straße "1"-2.bin')
    assert saved.read_bytes() == original.read_bytes()
    assert reports[0].doing == "uploading" and any(each.done == each.total for each in reports)


def test_a_link_of_any_kind_counts_as_a_taken_name(cluster, tmp_path):
    (original := tmp_path / "input.txt").write_text("input")
    os.link(original, tmp_path / "a.txt")
    (tmp_path / "a-2.txt").symlink_to(original)
    (tmp_path / "a-3.txt").symlink_to(tmp_path / "nowhere")
    client = Client(cluster.url, TOKEN)
    [file] = client.job(cluster.run("probe", ("a.txt", b"result"))["id"]).files
    with ThreadPoolExecutor() as pool:
        saved = set(pool.map(client.download, [file] * 6, [tmp_path / "a.txt"] * 6))
    assert saved == {tmp_path / f"a-{number}.txt" for number in range(4, 10)}
    assert original.read_text() == "input" and not (tmp_path / "nowhere").exists()


def test_a_download_that_does_not_match_its_hash_leaves_nothing(cluster, tmp_path):
    client = Client(cluster.url, TOKEN, patience=0)
    [file] = client.job(cluster.run("probe", ("a.txt", b"result"))["id"]).files
    with pytest.raises(Fault, match="damaged during the download"):
        client.download(replace(file, sha256="0" * 64), tmp_path / "a.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("params", [{"Wait": 0}, {"MODE": " Async"}])
def test_a_caller_who_asks_not_to_wait_does_not(cluster, params):
    client = Client(cluster.url, TOKEN)
    job = client.run("probe", params={"sleep": 600} | params)
    assert client.steer(job.id, "cancel").state == "cancelled"


def test_an_upload_is_sent_again_however_long_it_had_taken(mortal, tmp_path, monkeypatch):
    (original := tmp_path / "large.bin").write_bytes(bytes(range(256)) * 40_000)
    client, clock = Client(mortal.url, TOKEN, patience=150), time.monotonic

    def upload(kill):
        def on_progress(progress):
            if progress.done > 3_000_000:
                monkeypatch.setattr(time, "monotonic", lambda: clock() + 3600)
                kill()

        return client.run("probe", [original], on_progress=on_progress)

    assert client.download(survive(mortal, upload).files[0], original).read_bytes() == original.read_bytes()


def test_a_job_whose_answer_is_lost_runs_once(mortal):
    client = Client(mortal.url, TOKEN, patience=150)
    before, request, answers = len(client.jobs()), client.request, []

    def run(kill):
        def lose_the_first_answer(*args, **kwargs):
            answers.append(request(*args, **kwargs))
            kill()
            return request(*args, **kwargs)

        client.request = lose_the_first_answer
        return client.run("probe")

    job = survive(mortal, run)
    assert (job.id, job.state, len(client.jobs())) == (answers[0].id, "succeeded", before + 1)


def test_a_proxy_is_not_asked_for_this_machine(cluster, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "unusable://")
    assert Client(cluster.url, TOKEN).run("probe").state == "succeeded"


@pytest.mark.parametrize("url", ["localhost:8420", "http://", "http://a:b"])
def test_a_wrong_address_is_refused_at_once(url):
    with pytest.raises(Fault, match="not a controller's address"):
        Client(url)


def test_another_kind_of_server_is_said_to_be_one(tmp_path):
    (tmp_path / "v1").mkdir()
    (tmp_path / "v1/jobs").write_text("<html>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        client = Client(f"http://127.0.0.1:{server.server_port}", TOKEN)
        with pytest.raises(Fault, match="is not a controller"):
            client.jobs()
        with pytest.raises(Fault, match="answered 404"):
            client.job("1")
        server.shutdown()


def test_importing_it_loads_nothing_of_the_server():
    code = "import sys, oakgall.client; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split(".")[1] for name in modules if name.startswith("oakgall.")} == {"client", "model"}
    assert not {"grpc", "sqlalchemy", "lxml", "starlette"} & set(modules)
