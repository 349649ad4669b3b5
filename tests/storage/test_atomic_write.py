"""A writer that is killed leaves nothing in its folder for good, with unnamed files and without."""

import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from oakgall.storage.atomic_write import write_atomically

DYING = """
import io, os, signal, sys
from pathlib import Path
from oakgall.storage.atomic_write import write_atomically

path, call, unnamed, replace = sys.argv[1:]
if unnamed == "False":
    del os.O_TMPFILE
setattr(os, call, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
write_atomically(io.BytesIO(b"content"), Path(path).parent, Path(path).name, replace=replace == "True")
"""


def kill_a_writer(path, at, unnamed, replace):
    process = subprocess.run([sys.executable, "-c", DYING, path, at, str(unnamed), str(replace)])
    assert process.returncode == -signal.SIGKILL


def listing(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("replace", [False, True])
def test_a_kill_during_the_write_leaves_nothing_on_a_local_disk(tmp_path, replace):
    kill_a_writer(tmp_path / "a.pdf", "fsync", unnamed=True, replace=replace)
    assert listing(tmp_path) == {}


@pytest.mark.parametrize(
    ("at", "unnamed", "replace"), [("fsync", False, False), ("unlink", False, False), ("replace", True, True)]
)
def test_repeating_a_write_removes_the_part_that_a_kill_left(tmp_path, at, unnamed, replace):
    kill_a_writer(tmp_path / "a.pdf", at, unnamed, replace)
    assert list(tmp_path.rglob("*.part"))
    write_atomically(io.BytesIO(b"content"), tmp_path, "a.pdf", replace=replace)
    assert listing(tmp_path) == {"a.pdf": b"content"}


def test_the_part_of_another_file_is_removed_only_once_it_is_old(tmp_path, monkeypatch):
    kill_a_writer(tmp_path / "a.pdf", "fsync", unnamed=False, replace=False)
    write_atomically(io.BytesIO(b"b"), tmp_path, "b.pdf", replace=False)
    assert list(tmp_path.rglob("*.part"))
    tomorrow = time.time() + 90_000
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    write_atomically(io.BytesIO(b"c"), tmp_path, "c.pdf", replace=False)
    assert listing(tmp_path) == {"b.pdf": b"b", "c.pdf": b"c"}


@pytest.mark.parametrize("unnamed", [True, False])
@pytest.mark.parametrize("replace", [False, True])
def test_writers_that_clean_up_under_each_other_all_finish(tmp_path, monkeypatch, unnamed, replace):
    if not unnamed:
        monkeypatch.delattr(os, "O_TMPFILE")

    def write(number):
        return write_atomically(io.BytesIO(bytes([number]) * 9999), tmp_path, str(number // 8), replace=replace)

    with ThreadPoolExecutor(16) as threads:
        assert sum(threads.map(write, range(160))) == (160 if replace else 20)
    files = listing(tmp_path)
    assert files.keys() == set(map(str, range(20)))
    assert all(content == content[:1] * 9999 and str(content[0] // 8) == name for name, content in files.items())
