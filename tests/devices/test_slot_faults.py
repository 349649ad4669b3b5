"""A function device with real engines, on a host that runs short of resources or meets an unexpected exception."""

import asyncio
import errno
import gc
import json
import os
import resource
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from itertools import count

import psutil
import pytest

from oakgall.cli.host.reload import read_topology
from oakgall.devices import slot
from oakgall.devices.duty import unexpected_errors
from oakgall.devices.engine.process import Engine, wait_until_reaped
from oakgall.devices.engine.process_tree import ProcessTree
from oakgall.devices.engine.protocol import EngineSetup
from oakgall.devices.leaf import Leaf
from oakgall.messenger.shortage import Shortage
from oakgall.model.limits import Limits
from oakgall.model.messages import Finish, Task, Withdraw
from tests.cluster import eventually
from tests.controller.test_faults import is_gone
from tests.rig import Rig


@pytest.fixture(autouse=True)
def shortage(monkeypatch):
    monkeypatch.setattr(slot, "_SHORTAGE_PAUSE", 0.01)
    monkeypatch.setattr(slot, "shortage", fresh := Shortage())
    return fresh


class Parent:
    def __init__(self, leaf):
        self.leaf, self.finishes, self.attempts = leaf, asyncio.Queue(), count(1)

    def hear(self, messages):
        for message in messages:
            if isinstance(message, Finish):
                self.finishes.put_nowait(message)

    def send(self, **params):
        self.leaf.from_parent([Task(attempt := next(self.attempts), 1, "default", "admin", 0, "probe", [], params)])
        return attempt

    async def run(self, **params):
        """How a task ends: `done`, `given back`, or the code of its failure."""
        attempt = self.send(**params)
        finish = await self.finishes.get()
        assert finish.attempt == attempt
        return "given back" if finish.returned_unfinished else finish.failure.code if finish.failure else "done"


@asynccontextmanager
async def parent_of_one_slot(folder):
    """Checks afterwards that no task was finished twice, and that no descriptor, process or file is left."""
    file = folder / "topology.yaml"
    file.write_text("devices: {probe: {function: probe, slots: 1}}\nflows: {probe: [{run: probe}]}")
    (device,) = read_topology(file).root.children
    (scratch := folder / "scratch").mkdir(exist_ok=True)
    gc.collect()  # Or descriptors that earlier tests left open could be closed at any moment.
    ourselves = psutil.Process()
    descriptors, children = ourselves.num_fds(), ourselves.children()
    leaf = Leaf(device, device.function, EngineSetup("probe", str(folder / "files"), Limits(), {}), scratch)
    leaf.parent_found((parent := Parent(leaf)).hear)
    yield parent
    await leaf.stop()
    assert parent.finishes.empty() and not list(scratch.iterdir())
    assert ourselves.num_fds() <= descriptors and set(ourselves.children()) <= set(children)


@contextmanager
def free_descriptors(number):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    free = [os.open(os.devnull, os.O_RDONLY) for _ in range(number + 1)]
    for descriptor in free:
        os.close(descriptor)
    resource.setrlimit(resource.RLIMIT_NOFILE, (free[-1], limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def fail_once(monkeypatch, owner, name, error, after=0):
    """Have a function raise on one call, after `after` that succeed."""
    original, calls = getattr(owner, name), count()

    def failing(*args, **kwargs):
        if next(calls) == after:
            raise error
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, failing)


def test_an_engine_that_lacks_descriptors_at_any_step_of_its_start_costs_no_attempt(tmp_path, shortage):
    async def main():
        async with parent_of_one_slot(tmp_path) as parent:
            for free in count():
                with free_descriptors(free):
                    outcome = await parent.run()
                if outcome == "done":
                    break
                assert outcome == "given back" and shortage.is_present()
            assert free > 3

    asyncio.run(main())


@pytest.mark.parametrize("after", [0, 1], ids=["engine", "janitor"])
@pytest.mark.parametrize("code", [errno.EAGAIN, errno.ENOMEM])
def test_a_failed_fork_costs_no_attempt(tmp_path, monkeypatch, code, after):
    async def main():
        async with parent_of_one_slot(tmp_path) as parent:
            fail_once(monkeypatch, subprocess, "_fork_exec", OSError(code, os.strerror(code)), after)
            assert [await parent.run(), await parent.run()] == ["given back", "done"]

    asyncio.run(main())


def test_a_shortage_that_does_not_end_is_named_to_the_caller(tmp_path, monkeypatch):
    monkeypatch.setattr(slot, "_LONGEST_SHORTAGE", 0)

    async def main():
        async with parent_of_one_slot(tmp_path) as parent:
            with free_descriptors(0):
                assert [await parent.run(), await parent.run()] == ["given back", "out-of-resources"]
            assert await parent.run() == "done"

    asyncio.run(main())


@pytest.mark.parametrize(
    ("owner", "name", "error", "outcome"),
    [
        (ProcessTree, "__init__", ZeroDivisionError(), "internal-error"),
        (Engine, "send", ZeroDivisionError(), "internal-error"),
        (Engine, "exit_reason", ZeroDivisionError(), "internal-error"),
        (Engine, "memory", ZeroDivisionError(), "internal-error"),
        (slot, "islice", ZeroDivisionError(), "internal-error"),
        (slot, "islice", MemoryError(), "given back"),
        (Engine, "memory", MemoryError(), "done"),
        (Engine, "data_received", ZeroDivisionError(), "engine-crashed"),
    ],
)
def test_an_exception_in_a_slot_costs_at_most_its_task(tmp_path, monkeypatch, owner, name, error, outcome):
    async def main():
        async with parent_of_one_slot(tmp_path) as parent:
            fail_once(monkeypatch, owner, name, error)
            sleep = 0.2 if outcome == "done" else 600
            assert [await parent.run(sleep=sleep), await parent.run()] == [outcome, "done"]

    counted = unexpected_errors["slot"]
    asyncio.run(main())
    assert unexpected_errors["slot"] == counted + (outcome == "internal-error")


def test_an_exception_in_a_device_loses_no_result(tmp_path, monkeypatch):
    async def main():
        async with parent_of_one_slot(tmp_path) as parent:
            parent.send()
            fail_once(monkeypatch, Leaf, "_dispatch_and_send", ZeroDivisionError())
            assert (await parent.finishes.get()).documents == []

    counted = unexpected_errors["device"]
    asyncio.run(main())
    assert unexpected_errors["device"] == counted + 1


def test_a_task_is_withdrawn_even_if_its_engines_children_cannot_be_listed(tmp_path, monkeypatch):
    async def main():
        async with parent_of_one_slot(tmp_path) as parent:
            attempt = parent.send(sleep=600)
            fail_once(monkeypatch, psutil.Process, "children", ZeroDivisionError())
            parent.leaf.from_parent([Withdraw(attempt, graceful=False)])
            assert await parent.finishes.get() == Finish(attempt)
            await wait_until_reaped()
            assert await parent.run() == "done"

    asyncio.run(main())


@contextmanager
def without_descriptors(process):
    host = psutil.Process(process.pid)
    limits = host.rlimit(resource.RLIMIT_NOFILE)
    host.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    yield
    host.rlimit(resource.RLIMIT_NOFILE, limits)


def test_a_controller_without_descriptors_keeps_deadlines_cancels_and_recovers(tmp_path):
    with Rig(tmp_path, slots=3) as rig:
        cancelled, surviving = (rig.send("steps", name, mode="async") for name in ("parent", "hang-on"))
        engines = [rig.hanging("parent"), rig.hanging("hang-on")]
        note = rig.cues / "parent.child"
        child, scratch = eventually(lambda: note.exists() and note.read_text().split())
        late = rig.send("hasty", "hang-late", mode="async")
        engines.append(rig.hanging("hang-late"))
        assert rig.http.get("/readyz").status_code == 200
        with without_descriptors(rig.processes["main"]):  # The client keeps the connection that it has.
            assert rig.http.get("/readyz").status_code == 503
            assert rig.steer(cancelled, "cancel").is_success
            eventually(lambda: all(map(is_gone, (engines[0], int(child), engines[2]))) and not os.access(scratch, 0))
        rig.release("hang-on")
        assert rig.settled(surviving)["state"] == "succeeded" and rig.ran("hang-on") == ["first", "second", "third"]
        assert rig.settled(late)["error"]["code"] == "timeout"
        eventually(lambda: rig.http.get("/readyz").status_code == 200)
        assert rig.send("steps", "fresh")["state"] == "succeeded"
        eventually(lambda: not any(map(psutil.pid_exists, (engines[0], engines[2]))))
        assert "unexpected error" not in rig.log()


def test_a_host_without_descriptors_links_again_and_charges_no_attempt(tmp_path):
    with Rig(tmp_path, apart=True) as rig:
        with without_descriptors(rig.processes["bottom"]):
            job = rig.send("steps", "waits", mode="async")
            eventually(lambda: "a file waits" in rig.log("bottom"))
            rig.kill("middle")
            rig.join("middle")
            eventually(lambda: "Too many open files" in rig.log("bottom"))
        assert rig.settled(job)["state"] == "succeeded"
        assert rig.ran("waits") == ["first", "second", "third"]


def test_a_log_that_cannot_be_written_stops_no_slot(tmp_path):
    (tmp_path / "main.log").symlink_to("/dev/full")
    with Rig(tmp_path) as rig:
        assert rig.send("steps", "flaky")["state"] == "succeeded"


def test_an_exception_in_any_callback_is_logged_and_counted():
    code = """
import asyncio, logging
from oakgall.cli.host.process import prepare
from oakgall.devices.duty import unexpected_errors

async def main():
    prepare(logging.INFO)
    asyncio.get_running_loop().call_soon(lambda: 1 / 0)
    await asyncio.sleep(0)
    print(dict(unexpected_errors))

asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "{'asyncio': 1}\n" and "ZeroDivisionError" in json.loads(done.stderr)["exception"]
