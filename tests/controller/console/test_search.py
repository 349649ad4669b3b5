import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import create_engine

from oakgall.controller.console import search
from oakgall.controller.database import schema, tables
from oakgall.controller.database.records import StoredCommand
from oakgall.controller.database.rows import to_json
from oakgall.model.document import NO_FILE, Document


def row(job, project, command):
    fixed = {"requester": "erp", "flow": "ocr", "rank": 0, "state": "queued", "stages": "[]"}
    return {"id": job, "project": project, "command": to_json(command), **fixed}


@pytest.mark.parametrize(("stretch", "limit"), [(7, 50), (1000, 3), (25, 1)])
def test_pages_of_a_search_have_every_match_once(database_options, monkeypatch, stretch, limit):
    def named_row(job):
        command = StoredCommand("", documents=[Document(("1",), "Origin.pdf" if job % 13 == 0 else "a.pdf", NO_FILE)])
        return row(job, "ours" if job % 3 else "theirs", command)

    monkeypatch.setattr(search, "_SCANNED_JOBS", stretch)
    url = (database_options() or ["sqlite://"])[-1].replace("postgresql:", "postgresql+psycopg:")
    engine, found, before = create_engine(url), [], 1000
    with engine.begin() as connection:
        schema.prepare(connection)
        connection.execute(tables.projects.insert(), [{"name": "ours"}, {"name": "theirs"}])
        connection.execute(tables.jobs.insert(), [named_row(job) for job in range(1, 200)])
        while before:  # Every stored command has the field "origin", so each job is a false candidate.
            ids, before = search.search(connection, "origin", {"project": "ours"}, before, limit)
            found += ids
    engine.dispose()
    assert found == [job for job in range(199, 0, -1) if job % 13 == 0 and job % 3]


AWKWARD = st.text("aA%_\\/\"'<\tü发", min_size=1, max_size=4)


@given(st.lists(AWKWARD, min_size=1, max_size=8), AWKWARD)
def test_any_text_finds_just_the_names_that_contain_it(names, text):
    commands = [StoredCommand("", documents=[Document(("1",), name, NO_FILE)]) for name in names]
    engine = create_engine("sqlite://")
    with engine.begin() as connection:
        tables.jobs.create(connection)
        connection.execute(tables.jobs.insert(), [row(job, "ours", each) for job, each in enumerate(commands, 1)])
        found = search.search(connection, text, {}, before=100, limit=50).ids
    engine.dispose()
    assert found[::-1] == [job for job, name in enumerate(names, 1) if text.lower() in name.lower()]
