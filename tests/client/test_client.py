import subprocess
import sys
import threading

import pytest

from oakgall.client import Client, Fault
from tests.cluster import TOKEN


def test_files_go_up_and_come_down_and_overwrite_nothing(cluster, tmp_path):
    (original := tmp_path / 'Straße "1".bin').write_bytes(bytes(3_000_000))
    news = []
    with Client(cluster.url, TOKEN) as client:
        job = client.run("probe", [original], {"sleep": 0.1}, cmd_id="client-1", on_progress=news.append)
        assert [each.id for each in client.jobs(cmd_id="client-1")] == [job.id]
        saved = client.download(job.files[0], original)
        with pytest.raises(Fault, match="Did you mean 'sleep'"):
            client.run("probe", params={"slep": 1})
    assert (job.files[0].name, saved.name) == ("Straße _1_.bin", 'Straße "1"-2.bin')
    assert saved.read_bytes() == original.read_bytes()
    assert news[0].doing == "uploading" and any(each.done == each.total for each in news)


def test_a_job_whose_answer_is_lost_runs_once(start_cluster):
    cluster, jobs = start_cluster("devices: {p: {function: probe}}\nflows: {probe: [{run: probe}]}"), []
    client, lost = Client(cluster.url, TOKEN, patience=150), threading.Event()
    request = client.request

    def lose_the_first_answer(*args, **kwargs):
        answer = request(*args, **kwargs)
        if lost.is_set():
            return answer
        cluster.kill()
        lost.set()
        return request(*args, **kwargs)

    client.request = lose_the_first_answer
    caller = threading.Thread(target=lambda: jobs.append(client.run("probe")))
    caller.start()
    lost.wait()
    cluster.up()
    caller.join()
    assert [(job.id, job.state) for job in client.jobs()] == [(jobs[0].id, "succeeded")]


def test_importing_it_loads_nothing_of_the_server():
    code = "import sys, oakgall.client; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split(".")[1] for name in modules if name.startswith("oakgall.")} == {"client", "model"}
    assert not {"grpc", "sqlalchemy", "lxml", "starlette"} & set(modules)
