import fcntl
import os
import threading
import time

import pytest

from oakgall.model.failure import Fault
from oakgall.storage.scratch import scratch_folder
from oakgall.storage.store import Store


def nothing(_):
    return set()


def aged(store, content):
    file = store.put(content)
    os.utime(store.path(file.sha256), (1, 1))
    return file


def test_collection_spares_the_used_the_young_and_the_renewed(tmp_path):
    store = Store(tmp_path)
    used, renewed, put_again, litter = (aged(store, bytes([number])) for number in range(4))
    young = store.put(b"young")
    store.renew(renewed)
    store.put(bytes([2]))
    store.collect(time.time() - 60, lambda _: {used.sha256})
    assert [store.has_locally(file) for file in (used, renewed, put_again, young, litter)] == [True] * 4 + [False]


def test_collection_can_look_at_some_files_only(tmp_path):
    store = Store(tmp_path)
    named, other = aged(store, b"named"), aged(store, b"other")
    store.collect(time.time(), nothing, [named.sha256, "0" * 64])
    assert (store.has_locally(named), store.has_locally(other)) == (False, True)


def test_a_file_that_cannot_be_removed_is_reported_and_holds_no_other_up(tmp_path):
    store, reported = Store(tmp_path), []
    store.on_error = lambda error, sha256: reported.append(sha256)
    odd, *others = (aged(store, bytes([number])) for number in range(20))
    store.path(odd.sha256).unlink()
    store.path(odd.sha256).mkdir()
    store.collect(time.time() + 60, nothing)
    assert reported == [odd.sha256] and not any(map(store.has_locally, others))


def test_what_others_keep_in_the_folder_is_never_removed(tmp_path):
    theirs = [tmp_path / name for name in ("de/letter.pdf", "01/scan.tif", "02", "scratch/notes/draft.txt")]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with scratch_folder(tmp_path) as scratch:
        Store(tmp_path, scratch).collect(time.time() + 60, nothing)
    assert all(path.exists() for path in theirs)


def test_a_file_and_the_names_that_lead_to_it_are_synced(tmp_path, monkeypatch):
    store, synced = Store(tmp_path), []
    monkeypatch.setattr("oakgall.storage.store.sync_path", synced.append)
    path = store.path((file := store.put(b"new")).sha256)
    for _ in range(2):
        store.sync([file])
    assert synced == [path, path.parent, tmp_path, path, path.parent]


def test_many_files_wait_for_the_disk_side_by_side(tmp_path, monkeypatch):
    store, synced, together = Store(tmp_path), set(), threading.Barrier(2, timeout=30)
    files = [store.put(bytes([number])) for number in range(20)]
    paths = [store.path(file.sha256) for file in files]

    def sync(path):
        if path in paths[:2]:
            together.wait()
        synced.add(path)

    monkeypatch.setattr("oakgall.storage.store.sync_path", sync)
    store.sync(files)
    assert synced == {*paths, *(path.parent for path in paths), tmp_path}


def test_adopting_a_stored_file_leaves_it_in_place(tmp_path):
    store = Store(tmp_path)
    file = store.put(b"original")
    store.incoming.rmdir()  # So that a move would fail.
    assert store.adopt(store.verified_path(file)) == file


def test_a_damaged_file_is_refused_and_a_put_heals_it(tmp_path):
    store = Store(tmp_path)
    file = store.put(b"sound")
    store.path(file.sha256).write_bytes(b"rotten")
    with pytest.raises(Fault, match="damaged"):
        store.verified_path(file)
    assert store.verified_path(store.put(b"sound")).read_bytes() == b"sound"


def test_a_joined_host_evicts_from_its_cache_but_never_from_a_controllers_store(tmp_path):
    cache, shared = Store(tmp_path / "cache"), Store(tmp_path / "shared")
    shared.set_pairing_id("ours")
    for store in cache, shared:
        file = aged(store, b"old")
        store.evict_copies(time.time())
    assert (cache.has_locally(file), shared.has_locally(file)) == (False, True)


def test_scratch_folders_of_the_dead_are_swept_and_those_of_the_living_are_not(tmp_path):
    with scratch_folder(tmp_path) as dead:
        (dead / "half-written").touch()
    with scratch_folder(tmp_path) as living, scratch_folder(tmp_path):
        assert living.exists() and not dead.exists()
        with (living / "lock").open() as lock, pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
