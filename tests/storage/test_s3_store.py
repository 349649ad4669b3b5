import os
import time
from types import SimpleNamespace

import pytest

from oakgall.model.failure import Fault
from oakgall.storage.holds import Hold
from oakgall.storage.s3 import objects
from oakgall.storage.s3 import store as s3_store
from oakgall.storage.s3.store import BucketStore
from tests.cluster import eventually, free_port
from tests.s3 import S3


@pytest.fixture(scope="module")
def server():
    with S3() as running:
        yield running


@pytest.fixture
def name(server, monkeypatch):
    for variable, value in server.env.items():
        monkeypatch.setenv(variable, value)
    monkeypatch.setattr(s3_store, "_FRESH", 0)
    return server.new_bucket()


@pytest.fixture
def host(name, tmp_path):
    return lambda folder: BucketStore(f"s3://{name}/files", tmp_path / folder)


def shared(store, content):
    store.sync([file := store.put(content)])
    return file


def key(file):
    return f"files/{file.sha256[:2]}/{file.sha256}"


@pytest.mark.parametrize("size", [0, 10, 9 << 20])
def test_a_synced_file_is_at_hand_on_every_host(host, size):
    file, other = shared(host("one"), content := os.urandom(size)), host("other")
    assert other.renew(file) and not other.has_locally(file)
    assert other.verified_path(file).read_bytes() == content
    other.path(file.sha256).write_bytes(b"rotten")
    assert other.verified_path(file).read_bytes() == content


def test_a_damaged_object_is_refused_and_a_put_heals_it(host, server, name):
    file = shared(host("one"), b"sound")
    server.client(name).put(key(file), b"rotten")
    with pytest.raises(Fault, match="damaged"):
        host("other").verified_path(file)
    shared(host("one"), b"sound")
    assert host("other").verified_path(file).read_bytes() == b"sound"


def test_collection_removes_only_unused_files_of_its_own(host, server, name):
    store = host("main")
    used, litter = shared(store, b"used"), shared(store, b"litter")
    server.client(name).put("files/notes.txt", b"somebody else's")
    store.collect(time.time() - 60, lambda _: set())
    assert host("other").renew(litter)
    store.collect(time.time() + 60, lambda _: {used.sha256})
    left = {each["path"] for each in server.client(name).list().collect()}
    assert left == {key(used), "files/notes.txt", "files/clock"}


def test_collection_spares_a_young_file_even_if_our_clock_is_ahead_of_the_buckets(host, monkeypatch):
    began, store = time.time(), host("main")
    file = shared(store, b"young")
    monkeypatch.setattr(s3_store, "time", SimpleNamespace(time=lambda: time.time() + 600))
    store.collect(began + 600, lambda _: set())
    assert host("other").renew(file)


def test_a_put_in_the_middle_of_collection_keeps_its_file(host, monkeypatch):
    store, file = host("main"), shared(host("main"), b"wanted again")
    modified, raced = store._objects.modified, []

    def look_then_race(key):
        found = modified(key)
        if key.startswith("renewed/") and not raced:
            raced.append(shared(host("edge"), b"wanted again"))
        return found

    monkeypatch.setattr(store._objects, "modified", look_then_race)
    eventually(lambda: store.collect(time.time(), lambda _: set()) or raced)
    assert host("reader").verified_path(file).read_bytes() == b"wanted again"


def test_a_collection_that_was_cut_short_loses_nothing(host, server, name):
    file = shared(host("main"), b"in use")
    server.client(name).rename(key(file), f"files/aside/{file.sha256}")
    assert host("reader").verified_path(file).read_bytes() == b"in use"
    host("main").collect(time.time() + 60, set)
    assert server.client(name).head(key(file))["size"] == file.size


def test_an_object_that_is_too_large_to_copy_is_collected_too(host, server, name, monkeypatch):
    monkeypatch.setattr(objects, "_LARGEST_COPY", 3)
    store = host("main")
    file = shared(store, b"too large")
    server.client(name).rename(key(file), f"files/aside/{file.sha256}")
    store.collect(time.time() + 60, set)
    assert server.client(name).get(key(file)).bytes() == b"too large"
    store.collect(time.time() + 60, lambda _: set())
    assert not host("other").renew(file)


@pytest.mark.parametrize(
    ("variable", "value"), [("AWS_ENDPOINT_URL", "127.0.0.1:9000"), ("AWS_ACCESS_KEY_ID", "made-by-echo\n")]
)
def test_a_mistyped_variable_is_named(host, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(Fault, match=variable):
        host("main")


@pytest.mark.parametrize("url", ["s3://server:9000/bucket", "s3://key:secret@bucket", "s3:///files", "s3://a//b"])
def test_an_address_names_a_bucket_and_a_prefix_and_nothing_else(name, tmp_path, url):
    with pytest.raises(Fault, match="not the address of a bucket"):
        BucketStore(url, tmp_path)


def test_a_bucket_that_is_missing_or_away_says_so(host, monkeypatch, tmp_path):
    with pytest.raises(Fault, match="s3://never-made cannot be used: NoSuchBucket"):
        shared(BucketStore("s3://never-made", tmp_path), b"x")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(Fault) as refusal:
        shared(host("main"), b"x")
    assert (refusal.value.failure.code, refusal.value.failure.blame) == ("store-away", "passing")


def test_a_file_that_another_host_has_noted_stays_for_as_long_as_its_job_is_held(host):
    main, edge = host("main"), host("edge")
    edge.hold_for_job(7, file := edge.put(b"not recorded yet"))
    edge.sync([file])
    main.collect(time.time() + 60, lambda _: set(), held=Hold(jobs={7}))
    assert main.renew(file)
    main.collect(time.time() + 60, lambda _: set(), held=Hold(jobs={8}))
    assert not main.renew(file)
