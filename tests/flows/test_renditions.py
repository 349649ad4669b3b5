"""An object's renditions, by command and by URL, on a real cluster."""

import hashlib
import io
import re
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import count
from types import SimpleNamespace

import httpx
import pymupdf
import pytest
from PIL import Image

from tests.cluster import Cluster, eventually, free_port
from tests.devices.functions.ocr import scans
from tests.paths import DOCS
from tests.samples import files

TOPOLOGY = """
extends: default
sources:
  docs: {type: folder, path: docs}
  old: {type: folder, path: old, pattern: "{key}.txt"}
  older: {type: folder, path: older, pattern: "{sha256}.txt"}
  dms: {type: sql, url: "sqlite:///dms.db", query: "SELECT content, wanted AS renditions FROM objects WHERE id = :key"}
renditions:
  text-sources: {docs: [old, older]}
"""
DAY_AFTER_TOMORROW = f"{datetime.now(UTC) + timedelta(days=2):%a}".lower()
_numbers = count(1)


class Archive(Cluster):
    def __init__(self, folder, topology=TOPOLOGY, options=()):
        super().__init__(folder, topology, options)
        for name in "docs", "old", "older":
            (folder / name).mkdir()
        self.sql("CREATE TABLE objects (id, content, wanted)")

    def sql(self, *statement):
        with sqlite3.connect(self.folder / "dms.db") as connection:
            connection.execute(*statement)
        connection.close()

    def put(self, key, content):
        (path := self.folder / "docs" / key).parent.mkdir(exist_ok=True)
        path.write_bytes(content)

    def get(self, key, kind, source="docs", headers=None, **query):
        return self.http.get(f"/v1/documents/{source}/{key}", params={"as": kind, **query}, headers=headers)

    def status(self, key, source="docs"):
        return self.get(key, "status", source).raise_for_status().json()

    def act(self, flow, key, source="docs", **params):
        """Runs a job, and returns the names of the stages that engines ran."""
        job = self.run(flow, source=source, key=key, **params)
        assert job["state"] == "succeeded", job
        return worked(job)

    def jobs(self):
        return self.http.get("/v1/jobs", params={"limit": 1000}).json()

    def stores(self, content):
        return any(self.data.rglob(hashlib.sha256(content).hexdigest()))


def worked(job):
    ran = (each for each in job["stages"] if set(each["devices"]) - {"cache", "joined", "controller"})
    return {each["name"].partition("/")[0] for each in ran} - {"identify"}


def text_in(pdf):
    return "".join(page.get_text() for page in pymupdf.open(stream=pdf))


def new_scan(pages=1):
    number = 4700 + next(_numbers)
    pictures = (scans.picture(f"<p>The harbour office holds order {number} on sheet {n}.</p>") for n in range(pages))
    return SimpleNamespace(pdf=scans.scan(*pictures).tobytes(), word=str(number))


@pytest.fixture(scope="module")
def archive(tmp_path_factory, database_options):
    with Archive(tmp_path_factory.mktemp("archive"), options=database_options()) as running:
        yield running


def test_renditions_are_made_once_for_the_same_bytes(archive):
    archive.put("a/first.pdf", content := files.pdf("Alpha", "Beta"))
    archive.put("second.pdf", content)

    assert archive.act("rendition", "a/first.pdf") == {"fetch", "convert", "render", "transcribe"}
    assert archive.act("rendition", "a/first.pdf") == set()
    assert archive.act("rendition", "second.pdf") == {"fetch"}

    jobs = len(archive.jobs())
    assert archive.get("second.pdf", "pagecount").text == "2"
    assert "Beta" in archive.get("a/first.pdf", "text").text
    assert Image.open(io.BytesIO(archive.get("second.pdf", "thumbnail").content)).width == 256
    pdf = archive.get("second.pdf", "pdf")
    assert (pdf.content, pdf.headers["Content-Disposition"]) == (content, 'inline; filename="second.pdf"')
    status = archive.status("second.pdf")
    assert (status["state"], status["page_count"]) == ("done", 2)
    assert set(status["made"]) == {"pdf", "thumbnail", "pagecount", "text"}
    assert len(archive.jobs()) == jobs


def test_pages_are_drawn_on_demand(archive):
    archive.put("pages.pdf", files.pdf("One", "Two, which is longer"))
    first, second = (archive.get("pages.pdf", "page", page=page, width=300) for page in (1, 2))
    assert Image.open(io.BytesIO(second.content)).width == 300
    assert first.content != second.content
    beyond = archive.get("pages.pdf", "page", page=3)
    assert (beyond.status_code, beyond.json()["code"]) == (404, "no-such-page")
    assert archive.status("pages.pdf")["state"] == "pending"


def test_a_changed_object_is_never_served_stale(archive):
    archive.put("changing.pdf", files.pdf("Before"))
    before = archive.get("changing.pdf", "text")
    archive.put("changing.pdf", files.pdf("Afterwards"))

    assert archive.status("changing.pdf")["state"] == "pending"
    after = archive.get("changing.pdf", "text", headers={"If-None-Match": before.headers["ETag"]})
    assert "Afterwards" in after.text
    assert archive.http.get(before.headers["Content-Location"]).status_code == 404


def test_the_versioned_url_does_not_ask_the_source(archive):
    archive.put("größe & co.pdf", content := files.pdf("Versioned"))
    first = archive.get("größe & co.pdf", "pdf")
    assert first.headers["Cache-Control"] == "private, no-cache"
    (archive.folder / "docs" / "größe & co.pdf").unlink()
    url = first.headers["Content-Location"]

    again = archive.http.get(url)
    assert again.content == content
    assert "immutable" in again.headers["Cache-Control"]
    assert archive.http.get(url, headers={"If-None-Match": first.headers["ETag"]}).status_code == 304
    some = archive.http.get(url, headers={"Range": "bytes=5-9"})
    assert (some.status_code, some.content) == (206, content[5:10])
    assert archive.get("größe & co.pdf", "pdf").status_code == 404


def test_spaces_at_the_ends_belong_to_a_key_and_are_allowed_in_a_part(archive):
    archive.put(" box.zip", files.zip_of({" one.pdf": files.pdf("Spaced")}))
    [part] = archive.get("%20box.zip", "parts").json()
    assert "Spaced" in archive.get("%20box.zip", "text", part=part["part"]).text


def test_the_manuals_first_example_works(start_cluster):
    manual = (DOCS / "renditions.md").read_text()
    topology, shell, script = (re.search(rf"```{kind}\n(.*?)```", manual, re.S)[1] for kind in ("yaml", "sh", "python"))
    cluster = start_cluster(topology)
    (cluster.folder / "documents/2024").mkdir(parents=True)
    for name in "contract.pdf", "R&D.pdf":
        (cluster.folder / "documents/2024" / name).write_bytes(files.pdf(name))
    for program in ["bash", "-ec", shell], [sys.executable, "-c", script]:
        subprocess.run(program, cwd=cluster.folder, env=cluster.env | {"OAKGALL_URL": cluster.url}, check=True)
    assert "contract" in (cluster.folder / "contract.txt").read_text()
    eventually(lambda: len(cluster.http.get("/v1/documents", params={"state": "done"}).json()) == 2)


def test_a_signed_link_needs_no_token_until_it_expires(archive):
    archive.put("linked.pdf", files.pdf("Linked"))

    def link(kind, seconds):
        signed = archive.http.post("/v1/documents/docs/linked.pdf", params={"as": kind, "expires_in": seconds})
        return archive.url + signed.json()["href"]

    text, brief = link("text", 600), link("pdf", 1)
    with httpx.Client(verify=False) as browser:
        assert "Linked" in browser.get(text).text
        assert browser.get(f"{archive.url}/v1/documents/docs/linked.pdf").status_code == 401
        assert browser.get(f"{brief.rpartition('.')[0]}.{text.rpartition('.')[2]}").status_code == 403
        eventually(lambda: browser.get(brief).status_code == 403)


def test_a_links_lifetime_in_the_body_is_refused_and_not_ignored(archive):
    for body in ({"data": {"expires_in": 60}}, {"json": {"expires_in": 60}}):
        refused = archive.http.post("/v1/documents/docs/linked.pdf", **body)
        assert refused.status_code == 400
        assert "query" in refused.json()["remedy"]


def test_an_encrypted_object_is_not_told_to_send_a_password(archive):
    with pymupdf.open(stream=files.pdf("Secret")) as pdf:
        archive.put("secret.pdf", pdf.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="open"))
    refused = archive.get("secret.pdf", "pdf").json()
    assert refused["code"] == "password-required"
    assert "'convert'" in refused["remedy"]


def test_a_scan_is_shown_at_once_and_searchable_later(archive):
    scan = new_scan()
    archive.put("scan.pdf", scan.pdf)

    quick = archive.get("scan.pdf", "pdf")
    assert (quick.headers["Cache-Control"], quick.headers["Oakgall-Provisional"]) == ("no-store", "true")
    assert "Content-Location" not in quick.headers
    assert quick.headers["Accept-Ranges"] == "none"
    assert text_in(quick.content) == ""

    eventually(lambda: archive.status("scan.pdf")["state"] == "done")
    final = archive.get("scan.pdf", "pdf")
    assert "Oakgall-Provisional" not in final.headers
    assert scan.word in text_in(final.content)
    assert archive.act("rendition", "scan.pdf", width=99) == {"render"}


def test_reset_keeps_recognised_text_unless_text_is_redo(archive):
    scan = new_scan()
    archive.put("reset.pdf", scan.pdf)
    everything = {"fetch", "convert", "render", "find-text", "recognize", "add-text"}
    assert archive.act("rendition", "reset.pdf") == everything

    assert archive.act("reset", "reset.pdf") == everything - {"find-text", "recognize"}
    assert scan.word in text_in(archive.get("reset.pdf", "pdf").content)
    assert archive.act("reset", "reset.pdf", text="redo") == everything - {"find-text"}
    assert scan.word in archive.get("reset.pdf", "text").text


def test_text_is_looked_for_before_ocr(archive):
    first, second = new_scan(), new_scan()
    archive.put("one.pdf", first.pdf)
    archive.put("two.pdf", second.pdf)
    (archive.folder / "old" / "one.pdf.txt").write_text("From the old archive")
    for scan in first, second:
        (archive.folder / "older" / f"{hashlib.sha256(scan.pdf).hexdigest()}.txt").write_text("From the older one")

    assert "recognize" not in archive.act("rendition", "one.pdf")
    assert archive.get("one.pdf", "text").text == "From the old archive"
    assert archive.get("two.pdf", "text").text == "From the older one"
    assert "Oakgall-Provisional" not in archive.get("one.pdf", "pdf").headers

    archive.put("one.pdf", (changed := new_scan()).pdf)
    assert changed.word in archive.get("one.pdf", "text").text


def test_a_text_source_that_is_broken_fails_the_job_in_place_of_ocr(archive):
    archive.put("latin.pdf", new_scan().pdf)
    (archive.folder / "old" / "latin.pdf.txt").write_bytes("Büro".encode("latin-1"))
    job = archive.run("rendition", source="docs", key="latin.pdf")
    assert job["error"]["code"] == "source-refused"
    assert "recognize" not in worked(job)
    assert archive.status("latin.pdf")["state"] == "failed"

    (archive.folder / "old" / "latin.pdf.txt").write_text("Büro")
    archive.steer(job, "retry").raise_for_status()
    assert archive.settled(job)["state"] == "succeeded"
    assert archive.get("latin.pdf", "text").text == "Büro"


def test_a_thumbnail_that_fails_does_not_stop_the_text(archive):
    archive.put("short.pdf", files.pdf("Only one page"))
    assert archive.run("rendition", source="docs", key="short.pdf", page=2)["error"]["code"] == "no-such-page"
    status = archive.status("short.pdf")
    assert (status["state"], set(status["made"])) == ("done", {"pdf", "pagecount", "text"})


def test_jobs_that_ask_for_different_renditions_share_one_ocr(archive):
    archive.put("twice.pdf", (scan := new_scan(pages=2)).pdf)
    archive.sql("INSERT INTO objects VALUES ('twice', ?, '')", [scan.pdf])
    requests = [("docs", "twice.pdf", "text"), ("docs", "twice.pdf", "thumbnail,text"), ("dms", "twice", "pdf,text")]
    jobs = [archive.run("rendition", source=source, key=key, make=make, mode="async") for source, key, make in requests]
    steps = [step for job in jobs for step in archive.history(archive.settled(job)) if step["stage"] == "recognize"]
    assert sum(step["device"] not in ("cache", "joined") for step in steps) == 2


def test_only_the_transfer_devices_host_asks_the_source(start_cluster, tmp_path):
    cluster = start_cluster(f"""
extends: default
hosts: {{main: {{address: "127.0.0.1:{free_port()}"}}}}
devices: {{transfer: {{host: dmz}}}}
sources: {{docs: {{type: folder, path: "${{DOCS}}"}}}}
""")
    (tmp_path / "remote.pdf").write_bytes(files.pdf("Far away"))
    url = "/v1/documents/docs/remote.pdf?as=text"
    unanswered = cluster.http.get(url)
    assert (unanswered.status_code, unanswered.json()["code"]) == (503, "no-device")

    cluster.env["DOCS"] = str(tmp_path)  # The controller has started without it.
    cluster.join("dmz")
    cluster.all_ready()
    assert all("Far away" in cluster.http.get(url).text for _ in range(3))
    assert [job["flow"] for job in cluster.http.get("/v1/jobs").json()] == ["rendition"]


def test_shared_bytes_are_removed_with_their_last_key(archive):
    archive.put("left.pdf", content := files.pdf("Shared secret"))
    archive.put("right.pdf", content)
    made = [archive.get(key, "text") for key in ("left.pdf", "right.pdf")]
    thumbnail = archive.get("left.pdf", "thumbnail").content

    archive.act("delete", "left.pdf")
    assert [archive.http.get(each.headers["Content-Location"]).status_code for each in made] == [404, 200]

    (archive.folder / "docs" / "right.pdf").unlink()
    archive.act("delete", "right.pdf")
    assert archive.http.get(made[1].headers["Content-Location"]).status_code == 404
    eventually(lambda: not any(map(archive.stores, (content, thumbnail, made[0].content))))
    assert archive.act("rendition", "left.pdf") == {"fetch", "convert", "render", "transcribe"}


def test_delete_removes_the_text_of_earlier_versions(archive):
    texts = []
    for words in "First draft", "Second draft":
        archive.put("drafts.pdf", files.pdf(words))
        texts.append(archive.get("drafts.pdf", "text").content)
    assert all(map(archive.stores, texts))
    archive.act("delete", "drafts.pdf")
    eventually(lambda: not any(map(archive.stores, texts)))


def test_delete_cancels_running_work(archive):
    page, pages = pymupdf.open(stream=new_scan().pdf), pymupdf.open()
    for _ in range(500):
        pages.insert_pdf(page, final=False)
    archive.put("long.pdf", content := pages.tobytes())
    job = archive.run("rendition", source="docs", key="long.pdf", mode="async")
    eventually(lambda: archive.status("long.pdf")["state"] == "in-ocr")

    archive.act("delete", "long.pdf")
    assert archive.job(job)["state"] == "cancelled"
    assert "long.pdf" not in [each["key"] for each in archive.http.get("/v1/documents").json()]
    eventually(lambda: not archive.stores(content))


def test_a_bad_document_is_remembered_until_it_is_reset(archive):
    archive.put("broken.pdf", b"%PDF-1.7 and nothing more")
    flows = "rendition", "rendition", "reset"
    first, second, reset = (archive.run(flow, source="docs", key="broken.pdf") for flow in flows)

    assert first["error"] == second["error"]
    assert ["convert" in worked(job) for job in (first, second, reset)] == [True, False, True]
    assert archive.get("broken.pdf", "pdf").status_code == 422
    status = archive.status("broken.pdf")
    assert (status["state"], status["code"]) == ("failed", first["error"]["code"])
    assert status in archive.http.get("/v1/documents", params={"state": "failed"}).json()


def test_an_object_with_no_file_is_no_error(archive):
    (archive.folder / "docs" / "folder").mkdir()
    assert archive.act("rendition", "folder") == set()
    assert archive.get("folder", "thumbnail").status_code == 204
    assert archive.status("folder")["state"] == "none"


def test_the_source_says_what_it_wants(archive):
    archive.sql("INSERT INTO objects VALUES ('7', ?, 'pdf, thumbnail')", [(scan := new_scan()).pdf])
    assert archive.act("rendition", "7", "dms") == {"fetch", "convert", "render"}
    assert archive.status("7", "dms")["state"] == "none"
    assert "Oakgall-Provisional" not in archive.get("7", "pdf", "dms").headers
    assert scan.word in archive.get("7", "text", "dms").text


def test_parts_are_addressable(archive):
    inner = files.zip_of({"deep/two.pdf": files.pdf("Deep", "Deeper")})
    archive.put("box.zip", files.zip_of({"one.pdf": files.pdf("Shallow"), "inner.zip": inner}))

    assert [each["part"] for each in archive.get("box.zip", "parts").json()] == ["one.pdf", "inner.zip/deep/two.pdf"]
    text = archive.get("box.zip", "text", part="inner.zip/deep/two.pdf").text
    assert "Deeper" in text
    assert "Shallow" not in text
    assert archive.get("box.zip", "pagecount", part="one.pdf").text == "1"
    assert archive.get("box.zip", "pagecount").text == "3"
    assert archive.status("box.zip")["state"] == "pending"
    lacking = archive.get("box.zip", "pdf", part="on.pdf")
    assert (lacking.status_code, lacking.json()["remedy"]) == (404, "Did you mean 'one.pdf'?")

    archive.put("odd.zip", odd := files.zip_of({"one.pdf": files.pdf("Sound"), "empty.doc": b""}))
    notice = archive.get("odd.zip", "text").text
    assert "empty.doc" in notice
    assert hashlib.sha256(odd).hexdigest()[:12] not in notice
    assert archive.get("odd.zip", "pdf", part="empty.doc").status_code == 422

    archive.put("plain.pdf", files.pdf("No parts"))
    assert archive.get("plain.pdf", "parts").json() == []


def test_simultaneous_requests_cause_one_conversion(archive):
    archive.put("crowd.png", files.image("PNG"))
    before = {job["id"] for job in archive.jobs()}
    with ThreadPoolExecutor(30) as pool:
        answers = pool.map(lambda n: archive.get("crowd.png", "thumbnail", width=50 + n % 5), range(30))
        assert {answer.status_code for answer in answers} == {200}
    assert sum("convert" in worked(job) for job in archive.jobs() if job["id"] not in before) == 1


def test_a_damaged_rendition_is_made_again(archive):
    archive.put("rot.pdf", files.pdf("Bit rot"))
    intact = archive.get("rot.pdf", "thumbnail").content
    next(archive.data.rglob(hashlib.sha256(intact).hexdigest())).write_bytes(b"x" * len(intact))
    assert archive.get("rot.pdf", "thumbnail").content == intact


def test_the_listing_is_paged(archive):
    for number in range(3):
        archive.sql("INSERT INTO objects VALUES (?, NULL, '')", [f"empty-{number}"])
        archive.act("rendition", f"empty-{number}", "dms")
    keys, url = [], "/v1/documents?source=dms&state=none&limit=2"
    while url:
        page = archive.http.get(url)
        keys += [each["key"] for each in page.json()]
        url = page.links.get("next", {}).get("url")
    assert [key for key in keys if key.startswith("empty")] == ["empty-0", "empty-1", "empty-2"]


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("nowhere/a.pdf", 404, "not-found"),
        ("docs/absent.pdf", 404, "missing-key"),
        ("docs/a.pdf?project=other", 404, "not-found"),
        ("docs/a%00.pdf", 400, "bad-parameter"),
        pytest.param("docs/" + "a" * 1025, 400, "bad-key", id="long"),
        ("docs/a.pdf?as=poster", 400, "bad-parameter"),
        ("docs/a.pdf?as=page&width=0", 400, "bad-parameter"),
    ],
)
def test_a_bad_request_names_its_cause(archive, path, status, code):
    answer = archive.http.get(f"/v1/documents/{path}")
    assert (answer.status_code, answer.json()["code"]) == (status, code)


def test_the_flows_take_only_an_object(archive):
    assert archive.post("rendition", ("a.pdf", files.pdf("Sent"))).json()["code"] == "bad-command"


def test_eviction_and_upgrades_keep_recognised_text(tmp_path):
    scan = new_scan()
    with Archive(tmp_path) as archive:
        archive.put("scan.pdf", scan.pdf)
        archive.act("rendition", "scan.pdf")
        url = archive.get("scan.pdf", "pdf").headers["Content-Location"]

        def restart(more):
            archive.kill()
            archive.file.write_text(TOPOLOGY + more)
            archive.up()

        restart("limits: {pages: 500}")  # This changes the key of every stage, as a new engine would.
        assert archive.act("rendition", "scan.pdf") == set()

        restart("  size: 1 kB")
        eventually(lambda: "pdf" not in archive.status("scan.pdf")["made"])
        assert scan.word in archive.get("scan.pdf", "text").text
        assert scan.word in text_in(archive.http.get(url).content)
        assert sum("recognize" in worked(job) for job in archive.jobs()) == 1


def test_an_earlier_job_does_not_undo_a_delete(archive):
    earlier = archive.run("rendition", source="docs", key="late.pdf")
    archive.put("late.pdf", files.pdf("Too late"))
    archive.act("delete", "late.pdf")
    archive.steer(earlier, "retry").raise_for_status()
    assert archive.settled(earlier)["state"] == "cancelled"
    assert archive.status("late.pdf")["made"] == []


def test_previews_by_url_are_exempt_from_windows(archive):
    archive.put("night.pdf", files.pdf("By day"))
    closed = {"timezone": "UTC", "windows": [{"days": [DAY_AFTER_TOMORROW], "start": "12:00", "end": "12:01"}]}
    archive.http.put("/v1/projects/default/windows", json=closed).raise_for_status()
    try:
        assert archive.run("rendition", source="docs", key="night.pdf")["state"] == "paused"
        assert archive.get("night.pdf", "pagecount").text == "1"
    finally:
        archive.http.put("/v1/projects/default/windows", json={"timezone": "UTC", "windows": []}).raise_for_status()


def test_a_crash_in_ocr_loses_no_page(tmp_path):
    scan = new_scan(pages=12)
    with Archive(tmp_path) as archive:
        archive.put("scan.pdf", scan.pdf)
        job = archive.run("rendition", source="docs", key="scan.pdf", mode="async")
        eventually(lambda: "recognize" in worked(archive.job(job)))
        archive.kill()
        archive.up()
        assert archive.settled(job)["state"] == "succeeded"
        assert archive.status("scan.pdf")["state"] == "done"
        assert archive.get("scan.pdf", "text").text.count(scan.word) == 12


def test_a_waiting_request_outlives_a_reload(tmp_path):
    scan = new_scan(pages=12)
    with Archive(tmp_path) as archive, ThreadPoolExecutor() as pool:
        archive.put("scan.pdf", scan.pdf)
        waiting = pool.submit(archive.get, "scan.pdf", "text")
        eventually(lambda: waiting.done() or archive.status("scan.pdf")["state"] == "in-ocr")
        archive.file.write_text(TOPOLOGY + "  size: 1 GB")
        archive.processes["main"].send_signal(signal.SIGHUP)
        assert waiting.result().text.count(scan.word) == 12


def test_a_topology_sets_the_defaults_and_may_declare_its_own_reset(tmp_path):
    flows = """
flows:
  rendition: {params: {page: 2, width: 99}}
  read-again:
    refresh: true
    params: {make: {}, part: {}, page: {}, width: {}, text: redo, language: eng}
    stages: [{include: rendition}]
"""
    with Archive(tmp_path, TOPOLOGY + flows) as archive:
        archive.put("scan.pdf", new_scan(pages=2).pdf)
        archive.act("rendition", "scan.pdf")
        assert "thumbnail" in archive.status("scan.pdf")["made"]
        thumbnail = archive.get("scan.pdf", "thumbnail")
        assert thumbnail.content == archive.get("scan.pdf", "page", page=2, width=99).content
        assert len(archive.jobs()) == 1

        assert "recognize" not in archive.act("reset", "scan.pdf")
        assert "recognize" in archive.act("read-again", "scan.pdf")


def test_a_scan_is_not_sent_to_the_host_that_looks_for_its_text(tmp_path):
    remote = f"""
hosts: {{main: {{address: "127.0.0.1:{free_port()}"}}}}
devices: {{transfer: {{host: dmz}}}}
"""
    with Archive(tmp_path, TOPOLOGY + remote) as archive:
        archive.join("dmz")
        archive.put("scan.png", files.image("PNG"))
        (tmp_path / "old" / "scan.png.txt").write_text("From the old archive")
        assert "find-text" in archive.act("rendition", "scan.png")
        assert archive.get("scan.png", "text").text == "From the old archive"
        pdf = archive.get("scan.png", "pdf").content
        assert archive.stores(pdf)
        assert not any((tmp_path / "dmz").rglob(hashlib.sha256(pdf).hexdigest()))
