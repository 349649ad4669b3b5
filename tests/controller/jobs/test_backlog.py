import asyncio
from contextlib import asynccontextmanager

from oakgall.controller.access import queries
from oakgall.controller.database import job_changes, schema
from oakgall.controller.database.connection import Database
from oakgall.controller.database.records import JobRecord, StoredCommand
from oakgall.controller.jobs import lanes
from oakgall.controller.jobs.backlog import Backlog
from oakgall.model.document import NO_FILE, Document
from oakgall.storage.store import Store


@asynccontextmanager
async def paging(folder, jobs):
    """A backlog over a database with these jobs, and the tasks that it gives to its node."""
    database, given = Database(f"sqlite:///{folder}/tasks.db"), asyncio.Queue()
    await database.write(schema.prepare)
    for project in {job.project for job in jobs}:
        await database.write(queries.add_project, project)
    await database.write(job_changes.accept, jobs, {})
    backlog = Backlog(database, Store(folder), {"flow"}, lambda tasks: [given.put_nowait(each) for each in tasks], None)
    duty = asyncio.create_task(backlog.duty.run())
    async with asyncio.timeout(60):
        yield backlog, given
    duty.cancel()
    await database.close()


def test_jobs_of_many_documents_wait_in_the_database_and_come_in_order(tmp_path):
    command = StoredCommand("flow", documents=[Document((str(n),), "scan", NO_FILE) for n in range(1000)])
    jobs = [JobRecord(n, "default", "erp", "ocr", 0, None, "queued", command) for n in range(1, 101)]

    async def drain():
        async with paging(tmp_path, jobs) as (backlog, given):
            backlog.add(jobs, {})
            for job in jobs:
                assert (await given.get()).job == job.id
                assert len(backlog.loaded_jobs) <= 20
                backlog.release(job, ended=True)

    asyncio.run(drain())


def small_jobs(project, ranks, first_id):
    command = StoredCommand("flow")
    return [
        JobRecord(n, project, "erp", "ocr", rank, None, "queued", command) for n, rank in enumerate(ranks, first_id)
    ]


def test_one_projects_lanes_neither_crowd_out_nor_delay_anothers(tmp_path, monkeypatch):
    monkeypatch.setattr(lanes, "_SHARED_WEIGHT", 100)
    monkeypatch.setattr(lanes, "_PROJECT_WEIGHT", 300)
    flood, modest = small_jobs("flood", range(500), 1), small_jobs("modest", [-1000] * 50, 1001)

    async def drain():
        async with paging(tmp_path, flood + modest) as (backlog, given):
            for job in flood + modest:
                backlog.rescan(job.lane)
            first = [await given.get() for _ in range(350)]
            assert [task.job for task in first[:60] if task.project == "modest"] == [job.id for job in modest]
            assert [task.rank for task in first if task.project == "flood"] == list(range(499, 199, -1))
            for job in reversed(flood):
                assert len(backlog.loaded_jobs) <= 350
                if job.id not in backlog.loaded_jobs:
                    assert (await given.get()).job == job.id
                backlog.release(job, ended=True)
            assert list(backlog._lanes) == [modest[0].lane]

    asyncio.run(drain())
