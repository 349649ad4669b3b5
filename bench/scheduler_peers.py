"""Huey and PgQueuer running jobs that do nothing, durably and with stored results, on two worker processes each."""

import asyncio
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import asyncpg
import huey
import uvloop
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Job, Queries, QueueManager

from .harness import median_time, timed
from .scheduler import BATCH, Figures


@contextmanager
def workers(count: int, target: Callable[..., None], *arguments: object) -> Iterator[None]:
    processes = [multiprocessing.get_context("spawn").Process(target=target, args=arguments) for _ in range(count)]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            os.kill(process.pid, signal.SIGTERM)
            process.join()


def huey_queue(file: Path) -> tuple[huey.Huey, Any]:
    queue = huey.SqliteHuey(filename=str(file), fsync=True, timeout=60, cache_mb=64)
    return queue, queue.task(name="step")(lambda value: value)


def huey_consumer(file: Path) -> None:
    options = {"workers": 2, "worker_type": "process", "periodic": False, "initial_delay": 0.001, "max_delay": 0.001}
    multiprocessing.set_start_method("fork", force=True)
    huey_queue(file)[0].create_consumer(**options).run()


def huey_figures(file: Path, jobs: int) -> Figures:
    queue, step = huey_queue(file)

    def run(count: int, stages: int) -> None:
        queue.storage.flush_results()
        for _ in range(count):
            queue.enqueue(step.s(1) if stages == 1 else step.s(1).then(step).then(step))
        while queue.result_count() < count * stages:
            time.sleep(0.005)

    with workers(1, huey_consumer, file):
        run(200, 1)
        rates = [jobs / stages / timed(lambda stages=stages: run(jobs // stages, stages)) for stages in (1, 3)]
        return *rates, median_time(lambda: step(1).get(blocking=True, backoff=1, max_delay=0.0002), 200)


def pgqueuer_worker(url: str, batched: bool) -> None:
    async def work() -> None:
        pool = await asyncpg.create_pool(url, min_size=2, max_size=4)
        queries = Queries(AsyncpgPoolDriver(pool))
        manager, finished = QueueManager(queries), asyncio.Queue()

        async def store(jobs: list[Job]) -> None:
            await pool.execute("INSERT INTO results SELECT unnest($1::bigint[])", [job.id for job in jobs])
            if onward := [job.payload[1:] for job in jobs if job.payload[1:]]:
                await queries.enqueue(["step"] * len(onward), onward, [0] * len(onward))

        async def store_in_batches() -> None:
            while True:
                batch = [await finished.get(), *(finished.get_nowait() for _ in range(finished.qsize()))]
                await store([job for job, _ in batch])
                for _, stored in batch:
                    stored.set()

        @manager.entrypoint("step")
        async def step(job: Job) -> None:
            if batched:
                finished.put_nowait((job, stored := asyncio.Event()))
                await stored.wait()
            else:
                await store([job])

        await asyncio.gather(store_in_batches(), manager.run(timedelta(seconds=0.2), batch_size=200))

    uvloop.run(work())


def pgqueuer_figures(url: str, jobs: int, batched: bool) -> Figures:
    async def measure() -> Figures:
        connection = await asyncpg.connect(url)
        queries = Queries(AsyncpgDriver(connection))
        await queries.install()
        await connection.execute("CREATE TABLE results (job bigint PRIMARY KEY)")

        async def run(count: int, stages: int, pause: float = 0.01) -> float:
            await connection.execute("TRUNCATE results, pgqueuer, pgqueuer_log")  # Dead rows would slow it.
            began = time.perf_counter()
            for first in range(0, count, BATCH):
                size = min(BATCH, count - first)
                await queries.enqueue(["step"] * size, [b"x" * stages] * size, [0] * size)
            while await connection.fetchval("SELECT count(*) FROM results") < count * stages:
                await asyncio.sleep(pause)
            return time.perf_counter() - began

        with workers(2, pgqueuer_worker, url, batched):
            await run(5000, 1)
            rates = [max([jobs / n / await run(jobs // n, n) for _ in range(2)]) for n in (1, 3)]
            return *rates, statistics.median([await run(1, 1, 0) for _ in range(100)])

    return uvloop.run(measure())
