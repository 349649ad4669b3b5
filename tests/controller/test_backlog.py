import asyncio

from oakgall.controller.backlog import Backlog
from oakgall.controller.database import job_changes, schema
from oakgall.controller.database.connection import Database
from oakgall.controller.database.records import JobRecord, StoredCommand
from oakgall.model.document import NO_FILE, Document
from oakgall.storage.store import Store


def test_jobs_of_many_documents_wait_in_the_database_and_come_in_order(tmp_path):
    command = StoredCommand("flow", documents=[Document((str(n),), "scan", NO_FILE) for n in range(1000)])
    jobs = [JobRecord(n, "default", "erp", "ocr", 0, None, "queued", command) for n in range(1, 101)]

    async def drain():
        database, given = Database(f"sqlite:///{tmp_path}/tasks.db"), asyncio.Queue()
        await database.write(schema.prepare)
        await database.write(job_changes.accept, jobs, {})
        backlog = Backlog(database, Store(tmp_path), lambda tasks: [given.put_nowait(task) for task in tasks])
        backlog.add(jobs, {})
        paging = asyncio.create_task(backlog.duty.run())
        for job in jobs:
            assert (await given.get()).job == job.id
            assert len(backlog.residents) <= 20
            backlog.release(job, ended=True)
        paging.cancel()
        await database.close()

    asyncio.run(drain())
