"""Writes that fail, most of them by being too large for the database, whose limit is lowered here."""

import asyncio
import sqlite3
from functools import partial

import pytest
from structlog.testing import capture_logs

from oakgall.controller.access import queries as access_queries
from oakgall.controller.database import job_changes, jobs, schema, tables
from oakgall.controller.database.connection import Database
from oakgall.controller.database.records import JobRecord, StoredCommand
from oakgall.controller.jobs.callbacks import Callbacks
from oakgall.controller.jobs.journal import Journal, LoadedJob
from oakgall.model.document import NO_FILE, Document
from oakgall.model.messages import Checkpoint, Commit, Finish, Report, Step
from oakgall.storage.store import Store

LIMIT = 100_000
STEP = Step("read", "read", "succeeded", "ocr", "", attempt=1, ended=0, waited=0, ran=0, done=1, total=2)


def results(size):
    return [Document(("1",), "x" * int(size), NO_FILE)]


@pytest.fixture
def record(tmp_path, database_options, monkeypatch):
    monkeypatch.setattr("oakgall.controller.database.drivers._LONGEST_JSON", LIMIT)
    *_, url = database_options() or [f"sqlite:///{tmp_path}/tasks.db"]
    return partial(flushed, url, Store(tmp_path))


def flushed(url, store, *messages, before=None, meanwhile=None):
    """Each message is about a job of its own. Returns those jobs as stored, and the ids that finished."""
    new = [JobRecord(each.attempt, "default", "erp", "ocr", 0, None, "queued", StoredCommand("f")) for each in messages]
    finished = []

    async def flush():
        database = Database(url)
        await database.write(schema.prepare)
        await database.write(access_queries.add_project, "default")
        await database.write(job_changes.accept, new, {})
        if before:
            await database.write(before)
        if url.startswith("sqlite"):
            await database.write(lambda each: each.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LIMIT))
        journal = Journal(
            database, store, Callbacks({}, database), 60, lambda job, _: finished.append(job.id), None, lambda *_: None
        )
        loaded_jobs = list(map(LoadedJob, new))
        for loaded, message in zip(loaded_jobs, messages, strict=True):
            journal.note(loaded, message)
        if meanwhile:  # This runs while the first write is in progress.
            asyncio.get_running_loop().call_soon(meanwhile, journal, loaded_jobs)
        await journal.flush()
        await journal.flush()
        stored = await database.read(jobs.by_ids, [job.id for job in new])
        await database.close()
        return stored

    return asyncio.run(flush()), sorted(finished)


def test_a_job_with_more_results_than_the_database_takes_fails_alone(record):
    stored, finished = record(Finish(1, results(10)), Finish(2, results(LIMIT)), Finish(3, results(10)))
    assert ([job.state for job in stored], finished) == (["succeeded", "failed", "succeeded"], [1, 2, 3])
    assert stored[1].outcome.failure.code == "too-large"


def test_results_that_are_too_large_only_together_are_all_recorded(record):
    stored, finished = record(*(Finish(job, results(LIMIT * 0.4)) for job in range(1, 6)))
    assert ({job.state for job in stored}, finished) == ({"succeeded"}, [1, 2, 3, 4, 5])


def test_a_job_continues_without_a_checkpoint_that_is_too_large(record):
    report = Report(1, STEP, [Checkpoint(("key",), results(LIMIT))])
    stored, finished = record(report, Finish(2, results(10)))
    assert ([job.state for job in stored], finished) == (["running", "succeeded"], [2])


def test_a_side_effect_does_not_start_when_its_input_could_not_be_written(record):
    stored, finished = record(Commit(1, [Checkpoint(("input/1",), results(LIMIT))]), Finish(2, results(10)))
    assert ([job.state for job in stored], finished) == (["failed", "succeeded"], [1, 2])


def test_a_job_whose_result_cannot_be_encoded_fails_alone(record):
    stored, finished = record(Finish(1, results(10)), Finish(2, [Document(("1",), object(), NO_FILE)]), Finish(3, []))
    assert ([job.state for job in stored], finished) == (["succeeded", "failed", "succeeded"], [1, 2, 3])
    assert stored[1].outcome.failure.code == "internal-error"


def test_a_job_that_ends_while_its_group_is_halved_finishes_once(record):
    def end_the_second(journal, loaded_jobs):
        journal.note(loaded_jobs[1], Finish(2, results(10)))

    stored, finished = record(Finish(1, results(LIMIT)), Report(2, STEP, []), meanwhile=end_the_second)
    assert ([job.state for job in stored], finished) == (["failed", "succeeded"], [1, 2])


@pytest.mark.parametrize("last", [Report(1, STEP, []), Finish(1, results(10))])
def test_the_progress_of_a_job_that_has_expired_meanwhile_is_dropped_without_an_error(record, last):
    def remove_the_first(connection):
        connection.execute(tables.jobs.delete().filter_by(id=1))

    with capture_logs() as logged:
        stored, finished = record(last, Finish(2, results(10)), before=remove_the_first)
    assert ([job.state for job in stored], logged) == (["succeeded"], [])
    assert finished == ([1, 2] if isinstance(last, Finish) else [2])


def test_the_files_of_a_job_whose_project_was_removed_meanwhile_are_not_recorded(record, tmp_path):
    made = [Document(("1",), "made", Store(tmp_path).put(b"made"))]
    with capture_logs() as logged:
        stored, finished = record(Finish(1, made), before=lambda each: each.execute(tables.projects.delete()))
    assert (stored, finished, logged) == ([], [1], [])


def test_many_results_are_stored_in_pages_that_are_each_within_the_limit(record):
    many = [Document((str(number),), "x", NO_FILE) for number in range(5000)]
    [stored], _ = record(Finish(1, many))
    assert stored.outcome.documents == many
