import asyncio
import errno
import threading
import time

from msgspec.structs import replace

from oakgall.messenger.file_gate import FileGate
from oakgall.model.assets import JobAssets
from oakgall.model.document import Blob, Document
from oakgall.model.failure import Failure, Fault
from oakgall.model.messages import Checkpoint, Commit, Finish, Report, Task, Withdraw
from oakgall.storage.store import CACHE_SECONDS, Store

INPUT, RESULT = Blob("a" * 64, 1), Blob("b" * 64, 1)


class Edge:
    """A gate, with a carrier that first fails as it is told."""

    def __init__(self, folder, *codes):
        self.store = Store(folder)
        self.codes, self.moves = list(codes), []
        self.child, self.parent = asyncio.Queue(), asyncio.Queue()
        self.errors = asyncio.Queue()
        self.gate = FileGate(self, self.store, self._into(self.child), self._into(self.parent), self.errors.put_nowait)

    def _into(self, queue):
        return lambda messages: [queue.put_nowait(message) for message in messages]

    async def fetch(self, file):
        self.moves.append(file)
        if self.codes:
            code = self.codes.pop(0)
            raise code if isinstance(code, Exception) else Fault(code, "No.", blame="passing")

    async def push(self, file, job):
        await self.fetch(file)


def documents(*files):
    return [Document(("1",), "name", file) for file in files]


def task(attempt):
    return Task(attempt, 1, "default", "admin", 0, "probe", documents(INPUT), {})


def test_a_file_comes_once_for_many_tasks_and_only_what_is_new_goes_back(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.gate.down([task(attempt) for attempt in range(50)])
        assert [(await edge.child.get()).attempt for _ in range(50)] == list(range(50))
        edge.gate.up([finish := Finish(0, documents(INPUT, RESULT))])
        assert await edge.parent.get() == finish
        assert edge.moves == [INPUT, RESULT]

    asyncio.run(main())


def test_a_store_that_is_away_costs_no_attempt_but_a_damaged_file_does(tmp_path):
    async def main():
        edge = Edge(tmp_path, "corrupt-file", "store-away")
        edge.gate.down([task(1)])
        assert (await edge.parent.get()).failure.code == "corrupt-file"
        edge.gate.down([task(2)])
        assert await edge.child.get() == task(2) and edge.parent.empty()

    asyncio.run(main())


def test_a_commit_whose_files_cannot_cross_is_not_passed_on_and_fails_its_task(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.gate.down([task(1)])
        await edge.child.get()
        edge.codes.append("disk-full")
        edge.gate.up([Commit(1, [Checkpoint(("input/1",), documents(RESULT))])])
        assert await edge.child.get() == Withdraw(1, graceful=False)
        edge.gate.up([Finish(1)])
        assert (await edge.parent.get()).failure.code == "disk-full"

    asyncio.run(main())


def test_a_shortage_costs_no_attempt_and_an_unexpected_error_fails_only_its_task(tmp_path, caplog):
    async def main():
        edge = Edge(tmp_path, ZeroDivisionError(), OSError(errno.EMFILE, "Too many open files"))
        edge.gate.down([task(1)])
        assert (await edge.parent.get()).failure.code == "internal-error"
        edge.gate.down([task(2)])
        assert await edge.child.get() == task(2) and edge.parent.empty() and edge.errors.empty()

    asyncio.run(main())
    assert "ZeroDivisionError" in caplog.text


def test_an_error_that_may_have_lost_a_message_ends_the_link(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.gate.up([Finish(7)])
        assert isinstance(await edge.errors.get(), KeyError)
        edge.gate.down([task(1)])
        edge.child.put_nowait = lambda message: 1 / 0
        assert isinstance(await edge.errors.get(), ZeroDivisionError)

    asyncio.run(main())


def test_a_task_that_is_withdrawn_on_its_way_is_given_back(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.gate.down([task(1), task(2), Withdraw(1, graceful=True)])
        assert (await edge.parent.get(), await edge.child.get()) == (Finish(1), task(2))

    asyncio.run(main())


def test_a_finish_does_not_overtake_a_report_that_waits_for_its_files(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.gate.down([task(1)])
        await edge.child.get()
        messages = [Report(1, None, [Checkpoint(("key",), documents(RESULT))]), Finish(1, documents(INPUT))]
        edge.gate.up(messages)
        await edge.gate.flushed()
        assert [edge.parent.get_nowait() for _ in messages] == messages

    asyncio.run(main())


def test_the_files_of_a_task_stay_in_the_cache_however_long_it_runs(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.gate.down([task(1)])
        await edge.child.get()
        edge.store.job = 1  # As in the engine that runs the task.
        first_page, much_later = edge.store.put(b"made early"), time.time() + 2 * CACHE_SECONDS
        edge.store.evict_copies(much_later)
        assert edge.store.has_locally(first_page)
        edge.gate.up([Finish(1, documents(first_page))])
        await edge.parent.get()
        edge.store.evict_copies(much_later)
        assert not edge.store.has_locally(first_page)

    asyncio.run(main())


def task_with_asset(store, attempt, asset):
    return replace(task(attempt), documents=[], assets=store.put(JobAssets({"style.css": asset}, {}).manifest()))


def test_an_asset_that_was_damaged_in_the_cache_is_fetched_again_for_the_retry(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.gate.down([task_with_asset(edge.store, 1, INPUT)])
        await edge.child.get()
        edge.gate.up([Finish(1, failure=Failure("corrupt-file", "Damaged.", "", "passing"))])
        edge.gate.down([task_with_asset(edge.store, 2, INPUT)])
        await edge.child.get()
        assert edge.moves == [INPUT, INPUT]

    asyncio.run(main())


def test_reading_a_manifest_from_a_bucket_that_is_away_blocks_nothing_and_costs_no_attempt(tmp_path):
    async def main():
        edge, threads = Edge(tmp_path), []

        def verified(file):
            threads.append(threading.current_thread())
            if len(threads) == 1:
                raise Fault("store-away", "No.", blame="passing")
            return edge.store.path(file.sha256)

        edge.store.verified_path = verified
        edge.gate.down([sent := task_with_asset(edge.store, 1, INPUT)])
        assert await asyncio.wait_for(edge.child.get(), 60) == sent
        assert threading.current_thread() not in threads

    asyncio.run(main())
