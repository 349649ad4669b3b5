"""Data that a database refuses, or that is stored and can no longer be used, stops neither a start nor other work."""

import json
import sqlite3
from contextlib import closing

from tests.cluster import eventually

TOPOLOGY = """
devices: {near: {function: probe}}
flows:
  probe: [{run: probe}]
  review: [{run: review}]
"""
PROJECT = "/v1/projects/default"


def test_a_document_with_a_nul_in_its_name_is_reviewed(start_cluster, database_options, tmp_path):
    """The doors refuse such a name, but a step can still give one."""
    (tmp_path / "naming.py").write_text("def nul(document, *_): return document.derive('a\\0b.txt', document.file)")
    topology = "{extends: default, flows: {review: [{call: 'naming:nul'}, {run: review}]}}"
    cluster = start_cluster(topology, database_options(), {"PYTHONPATH": str(tmp_path)})
    job = cluster.run("review", ("a.txt", b"a"))
    [review] = cluster.http.get("/v1/reviews").json()
    assert (job["state"], review["name"]) == ("review", "a\ufffdb.txt")
    for action in "claim", "approve":
        cluster.http.post(f"/v1/reviews/{review['id']}/{action}").raise_for_status()
    assert cluster.settled(job)["state"] == "succeeded"


def test_what_is_stored_and_cannot_be_used_fails_alone(start_cluster):
    cluster = start_cluster(TOPOLOGY)
    reviewed = cluster.run("review", ("a.txt", b"a"))
    table = {"cron": "* * * * * *", "command": "<Command><CmdName>probe</CmdName></Command>", "catch_up": "once"}
    for name, zone in ("lost", "Asia/Tokyo"), ("sound", "UTC"):
        cluster.http.put(f"{PROJECT}/timetables/{name}", json=table | {"timezone": zone}).raise_for_status()
    cluster.http.put("/v1/projects/tokyo").raise_for_status()
    windows = {"timezone": "Asia/Tokyo", "windows": [{"days": ["sat"], "start": "20:00", "end": "06:00"}]}
    cluster.http.put("/v1/projects/tokyo/windows", json=windows).raise_for_status()
    cluster.kill()
    with closing(sqlite3.connect(cluster.data / "oakgall.db")) as tasks, tasks:
        for name in "timetables", "windows":  # As if the machine's time zones had changed.
            tasks.execute(f"UPDATE {name} SET definition = replace(definition, 'Asia/Tokyo', 'Asia/Lost')")
        # Release 0.2.0 accepted jobs whose review had a hook.
        hooked = json.dumps({"stages": [{"name": "review", "run": "review", "params": {"@after": "steps:s"}}]})
        tasks.execute("INSERT INTO flows VALUES ('hooked', ?)", [hooked])
        change = "state = 'queued', command = json_set(command, '$.definition', 'hooked')"
        tasks.execute(f"UPDATE jobs SET {change} WHERE flow = 'review'")
    cluster.up()

    assert cluster.settled(reviewed)["error"]["code"] == "internal-error"
    lost, sound = cluster.http.get(f"{PROJECT}/timetables").json()
    eventually(lambda: cluster.http.get(f"{PROJECT}/timetables").json()[1]["last"] != sound["last"])
    assert lost["timezone"] == "Asia/Lost" and '"timetable": "lost"' in cluster.log()
    assert "windows cannot be read" in cluster.post("probe", project="tokyo").json()["detail"]
    cluster.http.put("/v1/projects/tokyo/windows", json={}).raise_for_status()
    assert cluster.run("probe", project="tokyo")["state"] == "succeeded"
