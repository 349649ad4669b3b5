import pymupdf

from tests.cluster import eventually, free_port
from tests.hosts.rack import FLOWS, inputs, results


def test_a_job_that_waits_for_an_absent_host_holds_up_no_collection(start_cluster):
    cluster = start_cluster(f"""
hosts: {{main: {{address: "127.0.0.1:{free_port()}"}}}}
retention: 1s
devices:
  near: {{function: probe}}
  wing:
    flows: {{relay: [{{run: probe}}, {{name: far, run: probe, labels: [far]}}]}}
    devices: {{own: {{function: probe}}, away: {{function: probe, host: edge, labels: [far]}}}}
{FLOWS}
  relayed: [{{run: relay}}]
""")
    waiting = cluster.run("relayed", *(sent := inputs(1)), mode="async")
    eventually(lambda: "a device:" in (cluster.job(waiting)["waiting_for"] or ""))
    [litter] = cluster.run("probe", *inputs(1))["files"]
    eventually(lambda: not list(cluster.data.glob(f"files/??/{litter['sha256']}")), 30)
    assert [step["attempt"] for step in cluster.history(waiting)] == [1], "its first stage is not done again"

    cluster.file.write_text(cluster.file.read_text().replace("retention: 1s", ""))
    cluster.kill()
    cluster.up()
    cluster.join("edge")
    assert results(cluster, waiting) == sent


def test_a_job_s_assets_reach_a_host_that_has_none_of_them(start_cluster):
    cluster = start_cluster(f"""
extends: default
hosts: {{main: {{address: "127.0.0.1:{free_port()}"}}}}
devices: {{converter: {{host: edge}}}}
""")
    cluster.join("edge")
    pages = [("file", (f"{n}.html", f'<link rel="stylesheet" href="words.css"><p>{n} ')) for n in range(3)]
    style = ("asset", ("words.css", 'p::after {content: "olives"}'))
    job = cluster.http.post("/v1/flows/convert", files=[*pages, style]).json()
    texts = [pymupdf.open(stream=cluster.download(file))[0].get_text() for file in job["files"]]
    assert [text.split() for text in texts] == [[str(n), "olives"] for n in range(3)]
