"""The cache of stages at a real node, with a real database and store. The test plays the node's one child."""

import asyncio
import inspect
from functools import wraps
from itertools import count

import pytest

from oakgall.controller.cache import entries
from oakgall.controller.cache.cache import Cache
from oakgall.controller.cache.stage_cache import StageCache
from oakgall.controller.cache.stage_keys import StageKeys
from oakgall.controller.database import schema
from oakgall.controller.database.connection import Database
from oakgall.devices.functions import installed
from oakgall.devices.logical import LogicalDevice
from oakgall.model.document import Document, Finding
from oakgall.model.failure import Failure
from oakgall.model.flow import Flow, Stage
from oakgall.model.messages import Checkpoint, Finish, Offer, Offers, Report, Step, Task, Withdraw
from oakgall.scheduler.node import Node
from oakgall.storage.store import Store
from oakgall.topology.tree import load

FLOWS = {"convert": Flow((Stage("convert", "convert"),)), "probe": Flow((Stage("probe", "probe"),))}
KEYS = StageKeys(load(None, installed()))


class Stand:
    def __init__(self, folder, limit=10**6):
        self.store = Store(folder / "store")
        self.database = Database(f"sqlite:///{folder}/tasks.db")
        self.cache = Cache(self.database, self.store, limit)
        self.device = LogicalDevice(Node(FLOWS, ["child"]))
        self.refreshing = set()
        self.stages = StageCache(self.device, KEYS, self.cache, self.refreshing.__contains__)
        self.device.node.interceptors.append(self.stages)
        self.down, self.ended, self.jobs = asyncio.Queue(), {}, count(1)
        self.changed = asyncio.Event()
        self.device.parent_found(self.hear)
        self.device.child_joined("child", self, remote=False)
        self.offer()

    def send(self, messages):
        for message in messages:
            if isinstance(message, Task | Withdraw):
                self.down.put_nowait(message)

    def hear(self, messages):
        self.ended |= {each.attempt: each for each in messages if isinstance(each, Finish)}
        self.changed.set()

    def offer(self, version="1", credit=8):
        self.tell(Offers([Offer(tuple(FLOWS), 1, credit, version=version)], True))

    def tell(self, message):
        self.device.from_child("child", [message])

    def submit(self, name="a.txt", content=b"words", rank=0, project="default", flow="convert"):
        job, document = next(self.jobs), Document(("1",), name, self.store.put(content))
        self.device.from_parent([Task(job, job, project, "caller", rank, flow, [document], {})])
        return job

    def cancel(self, job):
        self.device.from_parent([Withdraw(job, gently=False)])

    def convert(self, task, *findings, **facts):
        [given] = task.documents
        made = given.derive(f"{given.stem}.pdf", self.store.put(given.file.sha256.encode() * 16), **facts)
        self.tell(Finish(task.attempt, [made.with_findings(*findings)]))
        return made

    async def ending(self, job):
        while job not in self.ended:
            self.changed.clear()
            await self.changed.wait()
        return self.ended[job]

    async def reaches_child(self, **submitted):
        """If it does, the child converts it."""
        ending = asyncio.create_task(self.ending(self.submit(**submitted)))
        sent = asyncio.create_task(self.down.get())
        await asyncio.wait([ending, sent], return_when=asyncio.FIRST_COMPLETED)
        if reached := not sent.cancel():
            self.convert(sent.result())
        await ending
        return reached


def on_stand(test):
    async def run(folder, cases):
        stand = Stand(folder)
        await stand.database.write(schema.prepare)
        await stand.cache.load()
        async with asyncio.timeout(60), asyncio.TaskGroup() as group:
            services = [group.create_task(each.duty.run()) for each in (stand.cache, stand.stages)]
            await test(stand, **cases)
            assert stand.down.empty()
            assert not (stand.stages._works or stand.stages._works_by_job or stand.device.node.active)
            for service in services:
                service.cancel()
        await stand.database.close()

    @wraps(test)
    def wrapped(tmp_path, **cases):
        asyncio.run(run(tmp_path, cases))

    first, *rest = inspect.signature(test).parameters.values()
    wrapped.__signature__ = inspect.Signature([first.replace(name="tmp_path"), *rest])
    return wrapped


@on_stand
async def test_the_key_is_bytes_extension_project_and_engine(stand):
    assert await stand.reaches_child()
    assert not await stand.reaches_child()
    await stand.cache.flush()
    assert not await stand.reaches_child(name="b.txt")
    assert await stand.reaches_child(name="a.csv")
    assert await stand.reaches_child(content=b"other words")
    assert await stand.reaches_child(project="other")
    stand.offer(version="2")
    assert await stand.reaches_child()


@on_stand
async def test_impure_and_refreshed_work_is_always_done(stand):
    assert await stand.reaches_child(flow="probe")
    assert await stand.reaches_child(flow="probe")
    assert await stand.reaches_child()
    stand.refreshing.add(4)
    assert await stand.reaches_child()


@on_stand
async def test_a_result_whose_file_is_gone_is_made_again(stand):
    stand.submit()
    stand.store.path(stand.convert(await stand.down.get()).file.sha256).unlink()
    assert await stand.reaches_child()


@on_stand
async def test_joined_work_is_done_once_and_named_for_each(stand):
    jobs = [stand.submit(f"{name}.txt") for name in ("a", "b", "c")]
    stand.convert(await stand.down.get(), Finding("font-substituted", "'a.txt' lacks a font."))
    [made] = (await stand.ending(jobs[2])).documents
    assert (made.name, made.findings[0].message) == ("c.pdf", "'c.txt' lacks a font.")


@on_stand
async def test_a_result_that_shows_its_name_serves_no_other(stand):
    jobs = [stand.submit(f"{name}.txt") for name in "abacb"]
    stand.convert(await stand.down.get(), shows_name=True)
    others = [await stand.down.get(), await stand.down.get()]  # Neither waits for the other.
    assert [task.documents[0].name for task in others] == ["b.txt", "c.txt"]
    for task in others:
        stand.convert(task, shows_name=True)
    assert [(await stand.ending(job)).documents[0].name for job in jobs] == [f"{name}.pdf" for name in "abacb"]


@pytest.mark.parametrize(
    ("failure", "remembered"),
    [
        (Failure("damaged", "It is."), True),
        (Failure("password-required", "It is."), False),
        (Failure("wrong-password", "It is."), False),
        (Failure("timeout", "It took long.", blame="system"), False),
        (Failure("out-of-memory", "It was killed.", blame="system"), False),
    ],
)
@pytest.mark.parametrize("of_task", [False, True])
@on_stand
async def test_only_a_documents_own_fault_is_remembered(stand, failure, remembered, of_task):
    job = stand.submit()
    task = await stand.down.get()
    failed = (
        Finish(task.attempt, None, failure) if of_task else Finish(task.attempt, [task.documents[0].failed(failure)])
    )
    stand.tell(failed)
    assert await stand.reaches_child() != remembered
    assert stand.ended[job + 1].documents[0].failure == (failure if remembered else None)


@on_stand
async def test_a_result_with_a_part_that_timed_out_is_not_remembered(stand):
    stand.submit()
    task, timeout = await stand.down.get(), Failure("timeout", "It took long.", blame="system")
    stand.tell(Report(task.attempt, Step("parts", "office", "failed", "", "", 1, 0, 0, 0, 1, 1, 1, error=timeout), []))
    made = stand.convert(task)
    assert stand.stages.flaw_of(made) == timeout
    assert await stand.reaches_child()
    assert stand.stages.flaw_of(made) is None


@on_stand
async def test_a_crash_is_retried_once_for_all(stand):
    jobs = [stand.submit() for _ in range(5)]
    stand.tell(Finish((await stand.down.get()).attempt, None, Failure("engine-crashed", "It did.", blame="passing")))
    stand.convert(await stand.down.get())
    assert [(await stand.ending(job)).documents[0].name for job in jobs] == ["a.pdf"] * 5


@on_stand
async def test_work_runs_on_for_its_waiters(stand):
    first, second = stand.submit("a.txt"), stand.submit("b.txt")
    task = await stand.down.get()
    stand.cancel(first)
    assert (await stand.ending(first)).documents is None
    stand.convert(task)
    assert (await stand.ending(second)).documents[0].name == "b.pdf"


@on_stand
async def test_work_stops_with_its_last_waiter(stand):
    jobs = [stand.submit() for _ in range(3)]
    task = await stand.down.get()
    for job in jobs:
        assert stand.down.empty()
        stand.cancel(job)
        await asyncio.sleep(0)
    assert await stand.down.get() == Withdraw(task.attempt, gently=False)
    stand.tell(Finish(task.attempt))
    assert await stand.reaches_child()


@on_stand
async def test_a_waiter_leads_when_a_queued_leader_is_cancelled(stand):
    stand.offer(credit=0)
    first, second = stand.submit(), stand.submit()
    await asyncio.sleep(0)
    stand.cancel(first)
    stand.offer()
    task = await stand.down.get()
    assert task.job == second
    stand.convert(task)


@on_stand
async def test_queued_work_takes_its_highest_waiters_rank(stand):
    stand.offer(credit=0)
    low = stand.submit()
    stand.submit(content=b"between", rank=1)
    high = stand.submit(rank=2)
    await asyncio.sleep(0)  # One turn takes the leader back,
    await asyncio.sleep(0)  # and the next queues the new one.
    stand.offer(credit=1)
    for rank in 2, 1:
        task = await stand.down.get()
        assert task.rank == rank
        stand.convert(task)
    assert (await stand.ending(low)).documents == (await stand.ending(high)).documents


@on_stand
async def test_work_at_a_child_comes_back_for_a_higher_rank_with_its_checkpoints(stand):
    low = stand.submit()
    task, saved = await stand.down.get(), Checkpoint(("page-1",), [])
    stand.tell(Report(task.attempt, Step("inspect", "inspect", "succeeded", "", "", 1, 0, 0, 0, 1, 1), [saved]))
    stand.submit(rank=5)
    assert await stand.down.get() == Withdraw(task.attempt, gently=True)
    stand.tell(Finish(task.attempt))
    again = await stand.down.get()
    assert (again.rank, again.checkpoints) == (5, [saved])
    stand.convert(again)
    assert (await stand.ending(low)).documents


@on_stand
async def test_the_least_recently_used_goes_first(stand):
    for content in b"first", b"second", b"third", b"first":
        await stand.reaches_child(content=content)
        await stand.cache.flush()
    assert await stand.database.write(entries.evict, 1) > 1024
    assert [await stand.reaches_child(content=each) for each in (b"first", b"third", b"second")] == [False, False, True]
