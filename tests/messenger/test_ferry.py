import asyncio

from oakgall.messenger.ferry import Ferry
from oakgall.model.document import Blob, Document
from oakgall.model.failure import Fault
from oakgall.model.messages import Finish, Task, Withdraw
from oakgall.storage.store import Store

INPUT, RESULT = Blob("a" * 64, 1), Blob("b" * 64, 1)


class Edge:
    """A ferry, with a carrier that first fails as it is told."""

    def __init__(self, folder, *codes):
        self.codes, self.moves = list(codes), []
        self.child, self.parent = asyncio.Queue(), asyncio.Queue()
        self.ferry = Ferry(self, Store(folder), *(self._into(queue) for queue in (self.child, self.parent)))

    def _into(self, queue):
        return lambda messages: [queue.put_nowait(message) for message in messages]

    async def fetch(self, file):
        self.moves.append(file)
        if self.codes:
            raise Fault(self.codes.pop(0), "No.", blame="passing")

    push = fetch


def documents(*files):
    return [Document(("1",), "name", file) for file in files]


def task(attempt):
    return Task(attempt, 1, "default", "admin", 0, "probe", documents(INPUT), {})


def test_a_file_comes_once_for_many_tasks_and_only_what_is_new_goes_back(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.ferry.down([task(attempt) for attempt in range(50)])
        assert [(await edge.child.get()).attempt for _ in range(50)] == list(range(50))
        edge.ferry.up([finish := Finish(0, documents(INPUT, RESULT))])
        assert await edge.parent.get() == finish
        assert edge.moves == [INPUT, RESULT]

    asyncio.run(main())


def test_a_store_that_is_away_costs_no_attempt_but_a_damaged_file_does(tmp_path):
    async def main():
        edge = Edge(tmp_path, "corrupt-file", "store-away")
        edge.ferry.down([task(1)])
        assert (await edge.parent.get()).failure.code == "corrupt-file"
        edge.ferry.down([task(2)])
        assert await edge.child.get() == task(2) and edge.parent.empty()

    asyncio.run(main())


def test_a_task_that_is_withdrawn_on_its_way_is_given_back(tmp_path):
    async def main():
        edge = Edge(tmp_path)
        edge.ferry.down([task(1), task(2), Withdraw(1, gently=True)])
        assert (await edge.parent.get(), await edge.child.get()) == (Finish(1), task(2))

    asyncio.run(main())
