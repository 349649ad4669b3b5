"""Folders and buckets, which must behave alike."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from oakgall.model.failure import Fault
from oakgall.model.limits import Limits
from tests.cluster import free_port


class Folder:
    def __init__(self, root):
        self.root = root
        self.declaration = {"type": "folder", "path": str(root / "inside")}
        (root / "inside").mkdir(parents=True)

    def put(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content)

    def files(self):
        return {str(path.relative_to(self.root)): path.read_bytes() for path in self.root.rglob("*") if path.is_file()}


class Bucket:
    def __init__(self, s3):
        name = s3.new_bucket()
        self.client = s3.client(name)
        self.declaration = s3.place(name, prefix="inside/")
        self.put = self.client.put

    def files(self):
        return {each["path"]: bytes(self.client.get(each["path"]).bytes()) for each in self.client.list().collect()}


@pytest.fixture
def folder(tmp_path, carrier):
    return declared(Folder(tmp_path / "place"), carrier)


@pytest.fixture(params=["folder", "s3"])
def place(request, carrier):
    if request.param == "folder":
        return request.getfixturevalue("folder")
    return declared(Bucket(request.getfixturevalue("s3")), carrier)


def declared(place, carrier):
    carrier.source(**place.declaration)
    carrier.target(**place.declaration)
    return place


@pytest.mark.parametrize("key", ["a.pdf", "2024/März/報告 #1 100%25 {key}+?.pdf"])
def test_fetches_by_key(place, carrier, key):
    place.put(f"inside/{key}", b"content")
    assert carrier.content(key) == b"content"


def test_version_follows_the_bytes(place, carrier):
    place.put("inside/a", b"one")
    first = carrier.version("a")
    assert carrier.version("a") == first
    place.put("inside/a", b"two")
    assert carrier.version("a") != first


@pytest.mark.parametrize("key", ["../secret", "a/../../secret", "/secret", "..\\secret", "..", "a\0b", "a" * 2000])
def test_a_key_cannot_leave(place, carrier, key):
    place.put("secret", b"secret")
    assert carrier.code(key) == "bad-key"


def test_a_missing_key_fails_at_once(place, carrier):
    place.put("inside/ab", b"")
    for key in ("a", "ab/c", "x" * 300):
        failure = carrier.ask("fetch", key).failure
        assert (failure.code, failure.blame) == ("missing-key", "input")


@pytest.mark.parametrize("key", ["drawer", "drawer/"])
def test_a_folder_is_an_object_without_a_file(place, carrier, key):
    place.put("inside/drawer/a", b"x")
    assert carrier.ask("identify", key).facts["has_file"] is False
    assert carrier.ask("fetch", key, no_file="keep").failure is None
    assert carrier.code(key) == "no-file"


def test_a_file_past_the_limit_is_refused(place, carrier):
    place.put("inside/a", b"12345")
    carrier.workbench.limits = Limits(file_bytes=4)
    assert carrier.code("a") == "limit-exceeded"


def test_text_comes_from_the_first_source_that_has_some(place, carrier):
    for name in ("none", "blank", "old", "older"):
        carrier.source(name, **place.declaration, pattern=f"{name}/{{key}}.txt")
    for name, text in {"blank": " \n", "old": "\ufeffGrüße", "older": "outdated"}.items():
        place.put(f"inside/{name}/7.txt", text.encode())
    found = carrier.ask("find-text", "7", sources="none, blank, old, older")
    assert found.facts["text_source"] == "old"
    assert carrier.workbench.store.verified_path(found.annexes["text"]).read_bytes() == "Grüße".encode()
    assert carrier.ask("find-text", "8", sources="old").facts["text_source"] == ""


def test_delivers_under_a_pattern_that_names_cannot_bend(place, carrier):
    carrier.deliver(("a.pdf", b"1"), ("../a.pdf", b"2"), filename="{cmd_id}/{name}-{n}.{ext}", cmd_id="../up")
    assert place.files() == {"inside/_up/a-1.pdf": b"1", "inside/_up/_a-2.pdf": b"2"}


def test_delivering_again_changes_nothing_and_another_file_is_never_overwritten(place, carrier):
    for _ in range(2):
        [first], [second] = carrier.deliver(("a.pdf", b"one")), carrier.deliver(("a.pdf", b"two"))
    assert place.files() == {"inside/a.pdf": b"one", f"inside/{second.facts['delivered']}": b"two"}
    assert (first.findings, [each.code for each in second.findings]) == ((), ["renamed"])


def test_a_target_may_refuse_or_replace(place, carrier):
    place.put("inside/a.pdf", b"old")
    carrier.target(**place.declaration, **{"if-exists": "fail"})
    refused, delivered = carrier.deliver(("a.pdf", b"new"), ("b.pdf", b"b"))
    assert (refused.failure.code, delivered.facts["delivered"]) == ("name-taken", "b.pdf")
    assert place.files()["inside/a.pdf"] == b"old"
    carrier.target(**place.declaration, **{"if-exists": "replace"})
    carrier.deliver(("a.pdf", b"new"))
    assert place.files() == {"inside/a.pdf": b"new", "inside/b.pdf": b"b"}


@pytest.mark.parametrize("links", [True, False])
def test_jobs_that_deliver_the_same_names_at_once_lose_no_file(folder, carrier, monkeypatch, links):
    def unsupported(*_, **__):
        raise OSError(errno.EOPNOTSUPP, "No links")

    if not links:
        monkeypatch.delattr(os, "O_TMPFILE")
        monkeypatch.setattr(os, "link", unsupported)
    jobs = [[(f"{number}.pdf", f"{job} {number}".encode()) for number in range(40)] for job in range(4)]
    with ThreadPoolExecutor() as threads:
        results = [each for job in threads.map(lambda files: carrier.deliver(*files), jobs) for each in job]
    assert folder.files() == {f"inside/{each.facts['delivered']}": carrier.read(each) for each in results}
    assert len(folder.files()) == 160


def test_bytes_are_synced_before_they_have_a_name_and_names_before_the_end(folder, carrier, monkeypatch):
    synced, fsync = [], os.fsync

    def watched(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        synced.append(sorted(each.name for each in path.iterdir()) if path.is_dir() else os.fstat(descriptor).st_nlink)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watched)
    for _ in range(2):  # The first attempt may have died before it synced the names.
        synced.clear()
        carrier.deliver(("a.pdf", b"1"), ("b.pdf", b"2"), filename="new/{name}.{ext}")
        assert synced.count(0) == 2  # Files that have no link yet.
        assert sorted(synced[-2:]) == [["a.pdf", "b.pdf"], ["new"]]


class CarelessBucket(BaseHTTPRequestHandler):
    """Has `a.pdf` and ignores If-None-Match. A put of `busy.pdf` meets a conflict that leaves nothing."""

    def do_GET(self):
        self._answer(200 if self.path.endswith("/a.pdf") else 404)

    do_HEAD = do_GET

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.written.append(self.path)
        self._answer(409 if "busy" in self.path else 200)

    def _answer(self, status):
        self.send_response(status)
        for header in {"Content-Length": "0", "ETag": '"1"', "Last-Modified": self.date_time_string()}.items():
            self.send_header(*header)
        self.end_headers()


def test_a_server_that_ignores_conditions_overwrites_nothing_and_a_conflict_is_retried(s3, carrier):
    with ThreadingHTTPServer(("127.0.0.1", 0), CarelessBucket) as server:
        server.written = []
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        carrier.target(**s3.place("it", endpoint=f"http://127.0.0.1:{server.server_port}"))
        [result] = carrier.deliver(("a.pdf", b"new"))
        assert server.written == [f"/it/{result.facts['delivered']}"] != ["/it/a.pdf"]
        with pytest.raises(Fault, match="is down"):
            carrier.deliver(("busy.pdf", b"new"))
        server.shutdown()


def test_links_work_only_inside_the_folder(folder, carrier):
    folder.put("outside/secret", b"secret")
    folder.put("inside/real", b"real")
    (folder.root / "inside/near").symlink_to("real")
    (folder.root / "inside/far").symlink_to("../outside")
    assert carrier.content("near") == b"real"
    assert carrier.code("far/secret") == "bad-key"
    with pytest.raises(Fault, match="leaves its folder"):
        carrier.deliver(("a.pdf", b"x"), filename="far/{name}")


@pytest.mark.parametrize("swapped", ["drawer", "drawer/a"])
def test_a_link_that_is_swapped_in_after_the_check_leads_nowhere(folder, carrier, monkeypatch, swapped):
    folder.put("outside/drawer/a", b"secret")
    (folder.root / "inside" / swapped).parent.mkdir(exist_ok=True)
    (folder.root / "inside" / swapped).symlink_to(folder.root / "outside" / swapped)
    monkeypatch.setattr(os.path, "realpath", os.path.abspath)  # The check sees no link yet.
    assert carrier.code("drawer/a") == "missing-key"
    carrier.target(**folder.declaration, **{"if-exists": "replace"})
    with suppress(Fault):
        carrier.deliver(("a", b"overwritten"), filename="drawer/{name}")
    assert (folder.root / "outside/drawer/a").read_bytes() == b"secret"


def test_a_change_shows_though_size_and_time_are_kept(folder, carrier):
    folder.put("inside/a", b"one")
    before, status = carrier.version("a"), (folder.root / "inside/a").stat()
    folder.put("inside/a", b"two")
    os.utime(folder.root / "inside/a", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert carrier.version("a") != before


def test_a_folder_that_is_gone_is_down_and_not_empty(folder, carrier):
    (folder.root / "inside").rmdir()
    with pytest.raises(Fault) as caught:
        carrier.ask("fetch", "a")
    assert (caught.value.failure.code, caught.value.failure.blame) == ("source-down", "passing")


def test_a_wrong_bucket_and_an_outage_are_no_missing_keys(s3, carrier):
    carrier.source(**s3.place("no-such-bucket"))
    failure = carrier.ask("fetch", "a").failure
    assert (failure.code, "NoSuchBucket" in failure.message) == ("source-refused", True)
    away = s3.place("any", endpoint=f"http://127.0.0.1:{free_port()}")
    carrier.source(**away)
    carrier.target(**away)
    for attempt in (lambda: carrier.ask("fetch", "a"), lambda: carrier.deliver(("a", b"x"))):
        with pytest.raises(Fault, match="is down") as caught:
            attempt()
        assert caught.value.failure.blame == "passing"


@pytest.mark.parametrize("mistake", [{"endpoint": "127.0.0.1:1"}, {"access-key": "a\nb"}])
def test_a_mistyped_bucket_is_refused(s3, carrier, mistake):
    carrier.source(**s3.place("any", **mistake))
    assert carrier.code("a") == "source-refused"


def test_an_object_in_a_bucket_tells_which_renditions_it_wants(s3, carrier):
    bucket = declared(Bucket(s3), carrier)
    bucket.put("inside/a", b"x", attributes={"renditions": "PDF, text"})
    assert carrier.ask("identify", "a").facts["wanted"] == "pdf,text"
