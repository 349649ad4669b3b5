import json
import re
import signal
import subprocess

import pymupdf

from tests.cluster import OAKGALL
from tests.devices.functions.typeset.press import template
from tests.foreign import Foreign
from tests.manual import DOCS, run_example

NOTE = ("note.xml", b"<note>content</note>")


def edition(words):
    return template(f"{words} #data.text", files={"sample.xml": "<note>sample</note>"})


def words(cluster, job):
    [file] = cluster.settled(job)["files"]
    return pymupdf.open(stream=cluster.download(file))[0].get_text().strip()


def test_versions_survive_a_crash_and_jobs_keep_theirs(start_cluster, database_options):
    cluster = start_cluster(options=database_options())
    route = "/v1/templates/note"
    assert cluster.http.put(route, content=edition("First")).json()["version"] == 1
    cluster.http.post("/v1/tree/press/typesetter/drain").raise_for_status()
    pinned = cluster.run("typeset", NOTE, mode="async")
    cluster.steer(pinned, "pause").raise_for_status()
    cluster.http.post("/v1/tree/press/typesetter/resume").raise_for_status()

    second = edition("Second")
    assert cluster.http.put(route, files={"file": ("any.zip", second)}).json()["version"] == 2
    assert cluster.http.put(route, content=second).json()["version"] == 2
    cluster.kill()
    cluster.up()
    assert [each["version"] for each in cluster.http.get(route).json()["versions"]] == [1, 2]
    assert cluster.http.get(f"{route}/zip").content == second
    assert cluster.http.get(f"{route}/zip?version=3").status_code == 404
    assert words(cluster, cluster.run("typeset", NOTE)) == "Second content"

    assert cluster.http.delete(route).status_code == 204
    assert cluster.run("typeset", NOTE)["error"]["code"] == "no-template"
    cluster.steer(pinned, "resume").raise_for_status()
    assert words(cluster, pinned) == "First content"
    assert cluster.http.put(route, content=second).json()["version"] == 3


def test_what_cannot_be_added_or_removed_is_refused(cluster):
    broken = cluster.http.put("/v1/templates/broken", content=edition("#oops"))
    assert (broken.status_code, broken.json()["code"]) == (400, "template-error")
    assert cluster.http.get("/v1/templates/broken").status_code == 404
    assert cluster.http.put("/v1/templates/a b", content=edition("")).status_code == 400
    assert cluster.http.put("/v1/templates/x?project=other", content=edition("")).status_code == 404
    assert cluster.http.put("/v1/templates/x?project=*", content=edition("")).status_code == 404
    assert "only the shipped one" in cluster.http.delete("/v1/templates/invoice").json()["detail"]
    assert cluster.http.get("/v1/templates", headers={"Authorization": ""}).status_code == 401


def test_from_new_to_remove_on_the_command_line(cluster, tmp_path):
    def template_command(*arguments):
        done = cluster.command("template", *arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    template_command("new", "delivery")
    assert template_command("add", "delivery") == "delivery is at version 1.\n"
    listed = {each["name"]: each["version"] for each in json.loads(template_command("list", "--json"))}
    assert (listed["delivery"], listed["invoice"]) == (1, None)
    assert "Accepts <delivery>" in template_command("show", "delivery", "-o", "copy.zip")
    assert template_command("add", "copy.zip", "--name", "delivery") == "delivery is at version 1.\n"
    assert "Delivery note D-1042" in words(cluster, cluster.run("typeset", tmp_path / "delivery" / "sample.xml"))
    template_command("remove", "delivery")

    assert "not an empty folder" in cluster.command("template", "new", tmp_path / "delivery").stderr
    (tmp_path / "delivery" / "link").symlink_to(tmp_path / "copy.zip")
    assert "leads out of the template" in cluster.command("template", "add", tmp_path / "delivery").stderr


def test_the_manuals_mail_merge_from_a_database(start_cluster):
    manual = (DOCS / "templates.md").read_text()
    section = manual.partition("## A mail merge from a database")[2]
    topology, script, *_ = re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)
    cluster = start_cluster(topology)
    crm = Foreign(f"sqlite:///{cluster.folder}/crm.db")
    crm.sql("CREATE TABLE reminders (run, invoice_no, name, amount, note)")
    crm.sql("INSERT INTO reminders VALUES ('january', 'R-' || :n, 'Ann', :n, NULL)", *({"n": n} for n in range(1, 61)))
    run_example(script, cluster, cluster.folder)
    [job] = cluster.http.get("/v1/jobs?flow=typeset").json()
    assert len(cluster.settled(job)["files"]) == len(list(cluster.folder.glob("outbox/*"))) == 60
    text = pymupdf.open(cluster.folder / "outbox/january-59.pdf")[0].get_text()
    assert text.strip() == "Reminder R-59\nAnn, you owe us 59.00 EUR."


def test_preview_typesets_again_on_each_save(cluster, tmp_path):
    cluster.command("template", "new", tmp_path / "mine", "--from", "letter")

    def save(source):
        (tmp_path / "draft").write_text(source)
        (tmp_path / "draft").replace(tmp_path / "mine" / "main.typ")

    command = [OAKGALL, "template", "preview", "mine", "--url", cluster.url]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=cluster.env, text=True, **pipes) as preview:
        try:
            assert len(pymupdf.open(preview.stdout.readline().strip())) == 2
            save("#oops")
            assert "main.typ, line 1: unknown variable: oops" in preview.stderr.readline()
            save("Mended")
            assert pymupdf.open(preview.stdout.readline().strip())[0].get_text().strip() == "Mended"
        finally:
            preview.send_signal(signal.SIGTERM)
