"""The stage cache with a real node, database and store. Each test acts as the node's only child."""

import asyncio
import inspect
from functools import wraps
from itertools import count

import pytest
from msgspec.structs import replace

from oakgall.controller.cache import entries
from oakgall.controller.cache.cache import Cache
from oakgall.controller.cache.stage_cache import StageCache
from oakgall.controller.cache.stage_identity import StageIdentity
from oakgall.controller.database import schema, tables
from oakgall.controller.database.connection import Database
from oakgall.controller.database.rows import insert_missing
from oakgall.devices.functions import installed
from oakgall.devices.logical import LogicalDevice
from oakgall.model.document import Document, Finding
from oakgall.model.failure import Failure
from oakgall.model.flow import Flow, Stage
from oakgall.model.messages import Finish, Offer, Offers, Report, Step, Task, Withdraw
from oakgall.scheduler.node import Node
from oakgall.storage.store import Store
from oakgall.topology.tree import load

FLOWS = {"convert": Flow((Stage("convert", "convert"),)), "probe": Flow((Stage("probe", "probe"),))}
IDENTITY = StageIdentity(load(None, installed()))


class Rig:
    def __init__(self, folder, limit=10**6):
        self.store = Store(folder / "store")
        self.database = Database(f"sqlite:///{folder}/tasks.db")
        self.cache = Cache(self.database, self.store, limit)
        self.device = LogicalDevice(Node(FLOWS, ["child"]))
        self.stages = StageCache(self.device, self.cache, retention=3600, expiry_interval=3600)
        self.stages.connect(IDENTITY)
        self.down, self.ended, self.jobs = asyncio.Queue(), {}, count(1)
        self.changed = asyncio.Event()
        self.device.parent_found(self.from_node)
        self.device.child_joined("child", self, remote=False)
        self.offer()

    def send(self, messages):
        for message in messages:
            if isinstance(message, Task | Withdraw):
                self.down.put_nowait(message)

    def from_node(self, messages):
        self.ended |= {each.attempt: each for each in messages if isinstance(each, Finish)}
        self.changed.set()

    def offer(self, version="1", credit=8):
        self.from_child(Offers([Offer(tuple(FLOWS), 1, credit, version=version)], True))

    def from_child(self, message):
        self.device.from_child("child", [message])

    def submit(self, name="a.txt", content=b"words", rank=0, project="default", flow="convert", cache="use", **facts):
        job, document = next(self.jobs), Document(("1",), name, self.store.put(content), facts=facts)
        self.device.from_parent([Task(job, job, project, "caller", rank, flow, [document], {}, cache=cache)])
        return job

    def cancel(self, job):
        self.device.from_parent([Withdraw(job, graceful=False)])

    def convert(self, task, *findings, **facts):
        [given] = task.documents
        made = given.derive(f"{given.stem}.pdf", self.store.put(given.file.sha256.encode() * 16), **facts)
        self.from_child(Finish(task.attempt, [made.with_findings(*findings)]))
        return made

    async def finish_of(self, job):
        while job not in self.ended:
            self.changed.clear()
            await self.changed.wait()
        return self.ended[job]

    async def reaches_child(self, shows_name=False, **submitted):
        """Submits a job, and returns whether its task reaches the child, which then converts it."""
        finish = asyncio.create_task(self.finish_of(self.submit(**submitted)))
        sent = asyncio.create_task(self.down.get())
        await asyncio.wait([finish, sent], return_when=asyncio.FIRST_COMPLETED)
        if reached := not sent.cancel():
            self.convert(sent.result(), shows_name=shows_name)
        await finish
        return reached


def with_rig(test):
    async def run(folder, cases):
        rig = Rig(folder)
        await rig.database.write(schema.prepare)
        await rig.database.write(insert_missing, tables.projects, [{"name": "default"}, {"name": "other"}])
        await rig.cache.load()
        async with asyncio.timeout(60), asyncio.TaskGroup() as group:
            services = [group.create_task(each.duty.run()) for each in (rig.cache, rig.stages)]
            await test(rig, **cases)
            assert rig.down.empty()
            assert not rig.device.node.active
            for service in services:
                service.cancel()
        await rig.database.close()

    @wraps(test)
    def wrapped(tmp_path, **cases):
        asyncio.run(run(tmp_path, cases))

    first, *rest = inspect.signature(test).parameters.values()
    wrapped.__signature__ = inspect.Signature([first.replace(name="tmp_path"), *rest])
    return wrapped


@with_rig
async def test_the_key_is_bytes_extension_project_and_engine(rig):
    assert await rig.reaches_child()
    assert not await rig.reaches_child()
    await rig.cache.flush()
    assert not await rig.reaches_child(name="b.txt")
    assert await rig.reaches_child(name="a.csv")
    assert await rig.reaches_child(content=b"other words")
    assert await rig.reaches_child(project="other")
    rig.offer(version="2")
    assert await rig.reaches_child()


@with_rig
async def test_impure_and_refreshed_work_is_always_done(rig):
    assert await rig.reaches_child(flow="probe")
    assert await rig.reaches_child(flow="probe")
    assert await rig.reaches_child()
    assert await rig.reaches_child(cache="refresh")


@with_rig
async def test_a_task_with_the_cache_off_neither_reads_nor_writes_it(rig):
    assert await rig.reaches_child(cache="off")
    assert await rig.reaches_child()
    assert await rig.reaches_child(cache="off")


@with_rig
async def test_a_result_whose_file_is_gone_is_made_again(rig):
    rig.submit()
    rig.store.path(rig.convert(await rig.down.get()).file.sha256).unlink()
    assert await rig.reaches_child()


@with_rig
async def test_joined_work_is_done_once_and_gets_each_inputs_name_and_source(rig):
    jobs = [rig.submit(f"{name}.txt", key=f"in/{name}.txt") for name in ("one", "two", "three")]
    finding = Finding("font-substituted", "A font is missing, and none is like it.")
    rig.convert(await rig.down.get(), finding, key="in/one.txt")
    [made] = (await rig.finish_of(jobs[2])).documents
    assert (made.name, made.facts, made.findings) == ("three.pdf", {"key": "in/three.txt"}, (finding,))


@pytest.mark.parametrize(
    "mention",
    [
        lambda made: made.with_findings(Finding("font-substituted", "'one.txt' lacks a font.")),
        lambda made: made.with_findings(Finding("text-missing", "Page 2 of one.pdf is empty.")),
        lambda made: made.with_findings(Finding("text-missing", "A page is empty.", part="one")),
        lambda made: made.failed(Failure("damaged", "The file is damaged.", "Send 'one.txt' again.")),
        lambda made: made.with_facts(title="one"),
        lambda made: made.with_facts(shows_name=True),
        lambda made: replace(made, name="copy of one.pdf"),
    ],
    ids=["finding", "derived name", "part", "failure", "fact", "file", "name"],
)
@with_rig
async def test_a_result_that_mentions_its_inputs_name_is_reused_only_for_that_name(rig, mention):
    job, task = rig.submit("one.txt"), await rig.down.get()
    made = mention(task.documents[0].derive("one.pdf", rig.store.put(b"result")))
    rig.from_child(Finish(task.attempt, [made]))
    assert await rig.reaches_child(name="two.txt", shows_name=True)
    assert not await rig.reaches_child(name="one.txt")
    assert rig.ended[job + 2].documents == [made]


@with_rig
async def test_a_refresh_replaces_a_result_whether_or_not_either_mentions_the_name(rig):
    for shows_name in False, True, False:
        rig.submit(cache="refresh")
        made = rig.convert(await rig.down.get(), shows_name=shows_name)
        assert (await rig.finish_of(rig.submit())).documents == [made]


@with_rig
async def test_a_refresh_also_replaces_the_results_for_other_names(rig):
    for name, cache in ("one.txt", "use"), ("two.txt", "use"), ("one.txt", "refresh"):
        assert await rig.reaches_child(name=name, cache=cache, shows_name=True)
    await rig.cache.flush()
    reached = [await rig.reaches_child(name=name, shows_name=True) for name in ("one.txt", "two.txt", "two.txt")]
    assert reached == [False, True, False]


@with_rig
async def test_a_hidden_timeout_that_mentions_the_name_is_not_shared_with_other_names(rig):
    for name in "one.txt", "two.txt":
        rig.submit(name)
    task, timeout = await rig.down.get(), Failure("timeout", "'one.txt' took too long.", blame="system")
    step = Step("parts", "office", "failed", "", "", 1, 0, 0, 0, 1, 1, 1, error=timeout)
    rig.from_child(Report(task.attempt, step, []))
    rig.convert(task)
    assert rig.convert(await rig.down.get()).name == "two.pdf"


@with_rig
async def test_a_result_that_shows_its_name_is_made_once_for_each_name(rig):
    jobs = [rig.submit(f"{name}.txt") for name in "abacb"]
    rig.convert(await rig.down.get(), shows_name=True)
    others = [await rig.down.get(), await rig.down.get()]  # Neither waits for the other.
    assert [task.documents[0].name for task in others] == ["b.txt", "c.txt"]
    for task in others:
        rig.convert(task, shows_name=True)
    assert [(await rig.finish_of(job)).documents[0].name for job in jobs] == [f"{name}.pdf" for name in "abacb"]


@pytest.mark.parametrize(
    ("failure", "cached"),
    [
        (Failure("damaged", "It is."), True),
        (Failure("password-required", "It is."), False),
        (Failure("wrong-password", "It is."), False),
        (Failure("timeout", "It took long.", blame="system"), False),
        (Failure("out-of-memory", "It was killed.", blame="system"), False),
    ],
)
@pytest.mark.parametrize("of_task", [False, True])
@with_rig
async def test_only_a_documents_own_fault_is_cached(rig, failure, cached, of_task):
    job = rig.submit()
    task = await rig.down.get()
    failed = (
        Finish(task.attempt, None, failure) if of_task else Finish(task.attempt, [task.documents[0].failed(failure)])
    )
    rig.from_child(failed)
    assert await rig.reaches_child() != cached
    assert rig.ended[job + 1].documents[0].failure == (failure if cached else None)


@with_rig
async def test_a_result_with_a_part_that_timed_out_is_not_cached(rig):
    rig.submit()
    task, timeout = await rig.down.get(), Failure("timeout", "It took long.", blame="system")
    rig.from_child(
        Report(task.attempt, Step("parts", "office", "failed", "", "", 1, 0, 0, 0, 1, 1, 1, error=timeout), [])
    )
    rig.convert(task)
    assert await rig.reaches_child()
    assert not await rig.reaches_child()


@with_rig
async def test_the_least_recently_used_entry_is_evicted_first(rig):
    for content in b"first", b"second", b"third", b"first":
        await rig.reaches_child(content=content)
        await rig.cache.flush()
    assert await rig.database.write(entries.evict, 1) > 1024
    assert [await rig.reaches_child(content=each) for each in (b"first", b"third", b"second")] == [False, False, True]
