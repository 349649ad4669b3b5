import pytest
from sqlalchemy import create_engine

from oakgall.controller.console import search
from oakgall.controller.database import bulk, schema, tables
from oakgall.controller.database.records import StoredCommand
from oakgall.model.document import NO_FILE, Document


@pytest.mark.parametrize(("stretch", "limit"), [(7, 50), (1000, 3), (25, 1)])
def test_pages_of_a_search_have_every_match_once(database_options, monkeypatch, stretch, limit):
    def row(job):
        command = StoredCommand("", documents=[Document(("1",), "Origin.pdf" if job % 13 == 0 else "a.pdf", NO_FILE)])
        return job, "ours" if job % 3 else "theirs", "erp", "ocr", 0, None, "queued", bulk.to_json(command), "[]"

    monkeypatch.setattr(search, "_STRETCH", stretch)
    url = (database_options() or ["sqlite://"])[-1].replace("postgresql:", "postgresql+psycopg:")
    engine, found, before = create_engine(url), [], 1000
    with engine.begin() as connection:
        schema.prepare(connection)
        bulk.insert(connection, tables.jobs, [row(job) for job in range(1, 200)])
        while before:  # Every stored command has the field "origin", so each job is a false candidate.
            ids, before = search.search(connection, "origin", {"project": "ours"}, before, limit)
            found += ids
    engine.dispose()
    assert found == [job for job in range(199, 0, -1) if job % 13 == 0 and job % 3]
