"""Queue tables in SQLite, PostgreSQL and MariaDB."""

import json
import re
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise

import pymupdf
import pytest

from oakgall.controller.doors.queue.database import QueueDatabase
from oakgall.controller.doors.queue.queue_table import QueueRow, QueueTable
from oakgall.controller.doors.queue.status_table import StatusTable
from oakgall.devices.functions import installed
from oakgall.model.failure import Fault
from oakgall.model.renditions import ObjectStatus
from oakgall.storage.connectors import database
from oakgall.storage.connectors.connector import Refused
from oakgall.storage.connectors.database import ForeignDatabase
from oakgall.topology.tree import load
from tests.cluster import eventually, free_port
from tests.foreign import KINDS, Foreign, only
from tests.paths import DOCS
from tests.samples import files

INTAKE = {
    "type": "queue",
    "table": "work",
    "source": "docs",
    "service": "oak",
    "poll": "20ms",
    "columns": {"id": "nr", "key": "object", "action": "todo", "queue": "lane", "owner": "worker", "value": "info"},
    "actions": {"rendition": ["make", "update"], "reset": "again", "delete": "drop"},
    "queues": {"live": {"priority": 10}, "backfill": {"priority": -5}, "fifo": {"priority": -9, "order": "oldest"}},
    "follow-ups": [
        {"of": "pagecount", "queue": "meta"},
        {"of": "thumbnail", "queue": "meta"},
        {"of": "text", "queue": "index", "action": "FULLTEXT"},
    ],
    "status": {"table": "text_state", "columns": {"key": "object", "reason": "why", "pages": "pages"}},
}


class Dms(Foreign):
    def __init__(self, url):
        super().__init__(url)
        columns = "object TEXT, todo VARCHAR(20) NOT NULL, lane CHAR(10) NOT NULL, worker VARCHAR(20), info INTEGER"
        self.sql(f"CREATE TABLE work (nr {{serial}} PRIMARY KEY, {columns})")
        self.sql("CREATE TABLE text_state (object VARCHAR(99) PRIMARY KEY, state TEXT, why VARCHAR(30), pages INTEGER)")

    def add(self, *rows, lane="live"):
        """Each row is `ACTION KEY`."""
        values = [dict(zip(("todo", "object"), row.split(" ", 1), strict=True), lane=lane) for row in rows]
        self.sql("INSERT INTO work (object, todo, lane) VALUES (:object, :todo, :lane)", *values)

    def claimed(self):
        return [key for (key,) in self.sql("SELECT object FROM work WHERE worker IS NOT NULL ORDER BY nr")]

    def waiting(self):
        return self.sql("SELECT count(*) FROM work WHERE lane IN ('live', 'backfill', 'fifo')")[0][0]

    def drained(self):
        eventually(lambda: not self.waiting())

    def follow_ups(self):
        return self.sql("SELECT object, trim(lane), todo, info FROM work ORDER BY object, nr")

    def states(self):
        return dict(self.sql("SELECT object, state FROM text_state"))


@pytest.fixture(params=KINDS)
def dms(request, tmp_path):
    return Dms.of_kind(request, tmp_path)


@pytest.fixture
def docs(tmp_path):
    """The source. It is down until `fill` has made it."""
    return tmp_path / "docs"


def fill(docs, documents=(), folders=()):
    coming = docs.with_name("coming")
    coming.mkdir()
    with pymupdf.open() as pdf:
        for _ in range(2):
            pdf.new_page().insert_text((72, 72), "A page with some text of its own.")
        content = pdf.tobytes()
    for name in documents:
        (coming / name).write_bytes(content)
    for name in folders:
        (coming / name).mkdir()
    coming.rename(docs)


def topology(dms, docs, **changes):
    sources = {"docs": {"type": "folder", "path": str(docs)}}
    return json.dumps({"extends": "default", "sources": sources, "intake": [INTAKE | {"url": dms.url} | changes]})


def jobs(cluster):
    """Oldest first."""
    return cluster.http.get("/v1/jobs", params={"limit": 1000}).raise_for_status().json()[::-1]


def test_rows_become_jobs_follow_ups_and_states(dms, docs, start_cluster):
    fill(docs, ["a.pdf"], ["drawer"])
    dms.add("make a.pdf", "UPDATE a.pdf", "make drawer", "make no-such-object.pdf", "make ../up", "make ")
    dms.add("make a.pdf", lane="theirs")
    cluster = start_cluster(topology(dms, docs))
    dms.drained()
    assert dms.follow_ups() == [
        ("a.pdf", "theirs", "make", None),
        ("a.pdf", "meta", "pagecount", 2),
        ("a.pdf", "meta", "thumbnail", None),
        ("a.pdf", "index", "FULLTEXT", None),
    ]
    failed = dict.fromkeys(("no-such-object.pdf", "../up", ""), "failed")
    assert dms.states() == {"a.pdf": "done", **failed}
    assert dms.sql("SELECT why FROM text_state WHERE object LIKE 'no-%'")[0][0].startswith("The source 'docs' has no")
    assert [(job["flow"], job["priority"]) for job in jobs(cluster)] == [("rendition", 10)] * 4

    before = len(jobs(cluster))
    dms.add("drop a.pdf", "make a.pdf", "update a.pdf", "again a.pdf", "make a.pdf")
    dms.drained()
    run = jobs(cluster)[before:]
    assert [job["flow"] for job in run] == ["delete", "rendition", "reset", "rendition"]
    assert all(earlier["ended"] <= later["created"] for earlier, later in pairwise(run))
    dms.add("drop a.pdf")
    dms.drained()
    assert dms.states()["a.pdf"] == "none"


@only("sqlite", "postgresql")
def test_few_rows_are_claimed_and_urgent_ones_overtake(dms, docs, start_cluster):
    dms.add(*(f"make old{number}" for number in range(2000)), lane="backfill")
    cluster = start_cluster(topology(dms, docs))
    cluster.all_ready()
    slots = sum(device["slots"] for device in cluster.devices().values() if device["function"])
    eventually(dms.claimed)
    dms.add("make urgent")
    claimed = eventually(lambda: (keys := dms.claimed())[-1] == "urgent" and keys)
    assert claimed[:-1] == [f"old{number}" for number in range(2001 - len(claimed), 2000)]
    assert len(claimed) <= 3 * slots + 1

    dms.add("drop urgent")  # Its job still waits for the source.
    eventually(lambda: not dms.sql("SELECT nr FROM work WHERE object = 'urgent'"))
    urgent = [(job["flow"], job["state"]) for job in jobs(cluster) if job["priority"] == 10]
    assert urgent == [("rendition", "cancelled"), ("delete", "succeeded")]


@only("sqlite", "postgresql")
def test_crashes_lose_no_row_and_duplicate_no_job(dms, docs, start_cluster):
    keys = [f"{number}.pdf" for number in range(150)]
    fill(docs, keys)
    dms.add(*(f"make {key}" for key in keys for _ in range(2)))
    cluster = start_cluster(topology(dms, docs))
    for left in (300, 150):
        eventually(lambda most=left: dms.waiting() < most)
        cluster.kill()
        cluster.up()
    dms.drained()
    assert Counter(key for key, *_ in dms.follow_ups()) == dict.fromkeys(keys, 3)
    assert [job["state"] for job in jobs(cluster)] == ["succeeded"] * len(keys)


@only("sqlite")
def test_work_resumes_after_an_interruption_at_any_step(dms, docs, start_cluster):
    fill(docs, ["a.pdf", "b.pdf"])
    dms.sql("CREATE TRIGGER jam BEFORE DELETE ON work BEGIN SELECT RAISE(ABORT, 'jammed'); END")
    dms.add("make a.pdf")
    cluster = start_cluster(topology(dms, docs))
    eventually(lambda: "jammed" in cluster.log())
    cluster.kill()
    before = cluster.log().count("jammed")
    cluster.up()
    eventually(lambda: cluster.log().count("jammed") > before)
    assert (len(jobs(cluster)), dms.claimed(), dms.states()) == (1, ["a.pdf"], {})

    # As if the row had been finished just before the crash, and a new one had been given its id.
    cluster.kill()
    dms.sql("DROP TRIGGER jam")
    dms.sql("UPDATE work SET worker = NULL")
    cluster.up()
    dms.drained()
    assert len(jobs(cluster)) == 2

    # As if a controller had claimed a row as it was being replaced.
    dms.sql("INSERT INTO work (object, todo, lane, worker) VALUES ('b.pdf', 'make', 'live', 'oak')")
    dms.drained()
    assert dms.states() == {"a.pdf": "done", "b.pdf": "done"}


@only("postgresql")
def test_the_service_survives_a_database_outage_and_passes_its_parameters(dms, docs, start_cluster, postgres):
    fill(docs, ["a.pdf"])
    dms.add("make a.pdf")
    cluster = start_cluster(topology(dms, docs, params={"make": "pagecount", "text": "redo"}))
    dms.drained()
    postgres.stop()
    try:
        eventually(lambda: "is down" in cluster.log())
    finally:
        postgres.start()
    dms.add("again a.pdf")
    dms.drained()
    assert dms.follow_ups() == [("a.pdf", "meta", "pagecount", 2)] * 2


@only("sqlite")
def test_a_row_is_kept_while_its_source_refuses(dms, docs, start_cluster):
    fill(docs, ["a.pdf"])
    declared = json.loads(topology(dms, docs))
    declared["sources"]["docs"] = {"type": "sql", "url": dms.url, "query": "SELECT body FROM files WHERE name = :key"}
    dms.add("make a.pdf")
    cluster = start_cluster(json.dumps(declared))
    eventually(lambda: dms.states() == {"a.pdf": "pending"})
    dms.sql("CREATE TABLE files AS SELECT 'a.pdf' AS name, :body AS body", {"body": (docs / "a.pdf").read_bytes()})
    dms.drained()
    assert (dms.states(), len(jobs(cluster))) == ({"a.pdf": "done"}, 1)


@only("sqlite")
def test_the_status_table_shows_that_a_scan_waits_for_ocr(dms, docs, start_cluster):
    fill(docs)
    (docs / "scan.png").write_bytes(files.image("PNG"))
    dms.add("make scan.png")
    absent_ocr = {"hosts": {"main": {"address": f"127.0.0.1:{free_port()}"}}, "devices": {"scanning": {"host": "away"}}}
    start_cluster(json.dumps(json.loads(topology(dms, docs)) | absent_ocr))
    eventually(lambda: dms.sql("SELECT state, pages FROM text_state") == [("in-ocr", 1)])


REFUSALS = {
    "sqlite": "CREATE TRIGGER no_{0} BEFORE {0} ON work WHEN OLD.object = '{1}' BEGIN SELECT RAISE(ABORT, 'kept'); END",
    "postgresql": """
        CREATE FUNCTION no_{0}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''kept''; END';
        CREATE TRIGGER no_{0} BEFORE {0} ON work FOR EACH ROW WHEN (OLD.object = '{1}') EXECUTE FUNCTION no_{0}()""",
    "mariadb": """
        CREATE TRIGGER no_{0} BEFORE {0} ON work FOR EACH ROW
        IF OLD.object = '{1}' THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'kept'; END IF""",
}


def test_a_row_that_a_table_refuses_stops_no_other_and_is_served_once_it_may_be(dms, docs, start_cluster):
    awkward = ["unclaimable", "unremovable", "unwritable"]
    fill(docs, [*awkward, "early", "late"])
    dms.sql("DROP TABLE text_state")
    check = "CHECK (object <> 'unwritable' OR state = 'old')"
    dms.sql(f"CREATE TABLE text_state (object VARCHAR(99) UNIQUE, state TEXT, why TEXT, pages INTEGER, {check})")
    dms.sql("INSERT INTO text_state (object, state) VALUES ('unwritable', 'old')")
    dms.sql(REFUSALS[dms.kind].format("UPDATE", "unclaimable"))
    dms.sql(REFUSALS[dms.kind].format("DELETE", "unremovable"))
    dms.add("make early", *(f"make {key}" for key in awkward), *["make unclaimable"] * 100, "make " + "x" * 2000)
    cluster = start_cluster(topology(dms, docs))
    eventually(lambda: dms.waiting() == 102 and re.search(r"unremovable.*kept|kept.*unremovable", cluster.log()))
    dms.add("make late", lane="backfill")
    eventually(lambda: dms.states().get("late") == "done")
    assert [dms.states().get(key) for key in ("early", *awkward)] == ["done", None, None, "old"]
    assert all(re.search(rf"key\W+{key}", cluster.log()) for key in awkward)
    assert "unexpected error" not in cluster.log()

    for name in ("UPDATE", "DELETE"):
        dms.sql(f"DROP TRIGGER no_{name}" + " ON work" * (dms.kind == "postgresql"))
    dms.drained()
    assert Counter(key for key, *_ in dms.follow_ups()) == dict.fromkeys([*awkward, "early", "late"], 3)
    assert len(jobs(cluster)) == 5


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_key_that_is_not_utf8_fails_alone(kind, postgres, tmp_path, docs, start_cluster):
    dms = Dms(f"sqlite:///{tmp_path}/dms.db" if kind == "sqlite" else postgres.new_database("SQL_ASCII"))
    latin = "CAST(X'4DFC6C6C6572' AS TEXT)" if kind == "sqlite" else "'M' || chr(252) || 'ller'"
    fill(docs, ["Müller"])
    dms.add("make Müller")
    dms.sql(f"INSERT INTO work (object, todo, lane) VALUES ({latin}, 'make', 'live')")
    cluster = start_cluster(topology(dms, docs))
    dms.drained()
    [(state, reason)] = dms.sql(f"SELECT state, why FROM text_state WHERE object = {latin}")
    assert (state, "is not UTF" in reason) == ("failed", True)
    assert [key for key, *_ in dms.follow_ups()] == ["Müller"] * 3

    dms.add("print Müller")  # A row that is never claimed is reported too, though it comes after the start.
    eventually(lambda: "are left alone" in cluster.log())


def section(tmp_path, dms, **changes):
    (tmp_path / "topology.yaml").write_text(topology(dms, tmp_path, **changes))
    return load(tmp_path / "topology.yaml", installed()).declared.intake[0]


def test_services_that_share_a_table_take_each_row_once_and_in_order(dms, tmp_path):
    dms.add(*(f"make {number % 40}" for number in range(120)))
    mapping, database, done = section(tmp_path, dms), ForeignDatabase(dms.url), []
    late, numbers = "INSERT INTO work (nr, object, todo, lane) VALUES (:nr, :key, 'again', 'live')", count(1000)

    def serve(name):
        with database.connected() as connection:
            table = QueueTable(connection, mapping, name)
        while dms.waiting():
            with database.connected() as connection:
                if rows := table.claim(connection, table.next_rows(connection, "live", 3)):
                    connection.commit()
                    if len(done) < 100:
                        dms.sql(late, {"nr": next(numbers), "key": rows[0].key})  # While its object is held.
                    done.extend((row.key, int(row.id)) for row in rows)
                    table.remove(connection, rows)
                    connection.commit()

    with ThreadPoolExecutor() as pool:
        list(pool.map(serve, ("one", "two", "three")))
    assert len(done) == len(set(done)) > 120
    assert sorted(done, key=lambda row: row[0]) == sorted(done)


def test_a_queue_may_go_oldest_first_and_skips_what_is_not_for_it(dms, tmp_path):
    dms.add("make theirs", "make theirs", "print a", "make b", "make c", "make d", lane="fifo")
    dms.sql("UPDATE work SET worker = 'other' WHERE nr = 1")
    with ForeignDatabase(dms.url).connected() as connection:
        table = QueueTable(connection, section(tmp_path, dms), "oak")
        assert [row.key for row in table.next_rows(connection, "fifo", 2)] == ["b", "c"]
        assert [row.key for row in table.next_rows(connection, "fifo", 1, skipped={"b", "c"})] == ["d"]
        assert table.claim(connection, [QueueRow("2", "theirs", "rendition", 0, 2, "theirs")]) == []
        assert "such as 3, are left alone" in " ".join(table.warnings(connection))


def test_numbers_may_stand_for_keys_actions_and_queues(dms, tmp_path):
    columns = '"key" BIGINT, action SMALLINT, queue INTEGER, owner TEXT NOT NULL, UNIQUE ("key", action)'
    dms.sql(f"CREATE TABLE coded (id {{serial}} PRIMARY KEY, {columns})")
    dms.sql("INSERT INTO coded VALUES (-1, 4711, 1, 7, ''), (-2, 1, 9, 8, '')")
    mapping = {"table": "coded", "columns": {}, "actions": {"rendition": 1}, "queues": {7: {}}, "unclaimed": ""}
    mapping["follow-ups"] = [{"of": "text", "queue": 8, "action": 9}]
    with ForeignDatabase(dms.url).connected() as connection:
        table = QueueTable(connection, section(tmp_path, dms, **mapping), "oak")
        [row] = table.claim(connection, table.next_rows(connection, "7", 9))
        assert table.claimed(connection) == [row]
        table.remove(connection, [row])
        there_already, status = (
            row._replace(key="1", stored_key=1),
            ObjectStatus("docs", row.key, "done", made=["text"]),
        )
        table.add_follow_ups(connection, [(there_already, status), (row, status)])
        connection.commit()
    assert dms.sql("SELECT coded.key, action, queue, owner FROM coded ORDER BY 1") == [(1, 9, 8, ""), (4711, 9, 8, "")]


def test_a_row_with_a_blank_owner_is_reported_and_blocks_no_other_row(dms, tmp_path):
    dms.add("make a", "make a")
    dms.sql("UPDATE work SET todo = ' Make '")
    dms.sql("UPDATE work SET worker = '' WHERE nr = 1")
    with ForeignDatabase(dms.url).connected() as connection:
        table = QueueTable(connection, section(tmp_path, dms), "oak")
        assert [row.id for row in table.claim(connection, table.next_rows(connection, "live", 9))] == ["2"]
        assert "not as 'unclaimed' says, such as 1" in " ".join(table.warnings(connection))


@pytest.mark.parametrize(
    ("dms", "kind"),
    [("sqlite", ""), ("sqlite", "NUMERIC"), ("postgresql", "NUMERIC(10, 2)"), ("postgresql", "CHAR(9)")],
    indirect=["dms"],
)
def test_ids_and_keys_of_any_type_and_owners_that_are_numbers(dms, tmp_path, kind):
    dms.sql(f"CREATE TABLE odd (id {kind}, key {kind}, action TEXT, queue TEXT, owner INTEGER)")
    dms.sql("INSERT INTO odd VALUES (1, 4711, 'make', 'live', 0)")
    mapping = section(tmp_path, dms, table="odd", columns={}, unclaimed=0, **{"follow-ups": []})
    with ForeignDatabase(dms.url).connected() as connection:
        table = QueueTable(connection, mapping, "7")
        [row] = table.claim(connection, table.next_rows(connection, "live", 9))
        assert (row.id, row.key, table.claimed(connection)) == ("1", "4711", [row])
        table.remove(connection, [row])
        connection.commit()
    assert dms.sql("SELECT * FROM odd") == []


@pytest.mark.parametrize(
    ("dms", "kind"), [("sqlite", "INTEGER"), ("postgresql", "INTEGER"), ("postgresql", "VARCHAR(4)")], indirect=["dms"]
)
def test_a_key_that_the_status_table_cannot_hold_is_left_out(dms, tmp_path, kind):
    dms.sql(f"CREATE TABLE states (key {kind}, state TEXT)")
    mapping = section(tmp_path, dms, status={"table": "states"}).status
    with ForeignDatabase(dms.url).connected() as connection:
        statuses = [ObjectStatus("docs", key, "done") for key in ("no number", "0_007", "9" * 30, "7")]
        StatusTable(connection, mapping).write(connection, statuses)
        connection.commit()
    assert dms.sql("SELECT CAST(key AS TEXT), state FROM states") == [("7", "done")]


@only("mariadb")
def test_where_the_database_ignores_case_and_accents_so_does_the_service(dms, tmp_path):
    dms.add("mäke a.pdf")
    dms.sql("INSERT INTO text_state (object, state) VALUES ('A.PDF', 'pending')")
    mapping = section(tmp_path, dms)
    with ForeignDatabase(dms.url).connected() as connection:
        [row] = QueueTable(connection, mapping, "oak").next_rows(connection, "live", 9)
        StatusTable(connection, mapping.status).write(connection, [ObjectStatus("docs", row.key, "done")])
        connection.commit()
    assert (row.action, dms.states()) == ("rendition", {"A.PDF": "done"})


@only("sqlite")
def test_sqlite_may_hold_values_of_another_type_than_their_columns(dms, tmp_path):
    dms.sql("CREATE TABLE loose (id DATETIME, key NUMERIC, action TEXT, queue TEXT, owner TEXT)")
    rows = [{"id": at, "key": key} for at, key in [(None, 1), (1, "a.pdf"), (2, b"b.pdf"), (3, 2**53 + 1)]]
    dms.sql("INSERT INTO loose VALUES (:id, :key, 'make', 'live', NULL)", *rows)
    with ForeignDatabase(dms.url).connected() as connection:
        table = QueueTable(connection, section(tmp_path, dms, table="loose", columns={}, **{"follow-ups": []}), "oak")
        claimed = table.claim(connection, table.next_rows(connection, "live", 9))
    assert [row.key for row in claimed] == ["a.pdf", "b.pdf", str(2**53 + 1)]


@only("postgresql")
def test_a_locked_row_is_not_an_outage_and_a_missing_right_is_found_at_the_start(dms, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_POSTGRESQL_SETTINGS", "SET LOCAL lock_timeout = 1")
    dms.add("make a")
    queue = QueueDatabase(section(tmp_path, dms))
    queue.open("oak")
    with dms.engine.begin() as other, pytest.raises(Fault, match=r"refuses: .*lock timeout"):
        other.exec_driver_sql("SELECT * FROM work FOR UPDATE")
        queue.claim(queue.next_objects((), (), 9, ()).values())
    dms.sql("CREATE ROLE reader LOGIN; GRANT SELECT ON work, text_state TO reader")
    with pytest.raises(Fault, match="permission denied"):
        QueueDatabase(section(tmp_path, dms, url=dms.url.replace("oakgall@", "reader@"))).open("oak")


@only("postgresql")
def test_the_status_table_may_have_uuids_and_an_enumeration(dms, tmp_path):
    dms.sql("CREATE TYPE state AS ENUM ('pending', 'done'); CREATE TABLE states (key UUID PRIMARY KEY, state state)")
    mapping, key = section(tmp_path, dms, status={"table": "states"}).status, uuid.uuid4()
    with ForeignDatabase(dms.url).connected() as connection:
        for state in ("pending", "done", "failed"):
            StatusTable(connection, mapping).write(connection, [ObjectStatus("docs", str(key), state)])
        connection.commit()
    assert dms.sql("SELECT * FROM states") == [(key, "done")]


def test_the_status_table_may_be_a_table_of_objects_that_takes_no_new_row(dms, tmp_path):
    generated = "GENERATED ALWAYS AS IDENTITY" if dms.kind == "postgresql" else ""
    dms.sql(f"CREATE TABLE objects (id INTEGER {generated} PRIMARY KEY, title TEXT NOT NULL, state TEXT)")
    dms.sql(
        "INSERT INTO objects (title) VALUES ('Plan')" if generated else "INSERT INTO objects VALUES (1, 'Plan', '')"
    )
    mapping = section(tmp_path, dms, status={"table": "objects", "columns": {"key": "id"}}).status
    with ForeignDatabase(dms.url).connected() as connection:
        StatusTable(connection, mapping).write(connection, [ObjectStatus("docs", key, "done") for key in ("1", "2")])
        connection.commit()
    assert dms.sql("SELECT * FROM objects") == [(1, "Plan", "done")]


def test_the_manuals_example_works(postgres, docs, start_cluster):
    manual = (DOCS / "intake.md").read_text()
    tables, declared = re.search(r"```sql\n(.*?)```.*?```yaml\n(.*?)```", manual, re.DOTALL).groups()
    dms = Foreign(postgres.new_database())
    dms.sql(tables)
    dms.sql("INSERT INTO queue (key, action, queue) VALUES ('a.pdf', 'rendition', 'live')")
    fill(docs, ["a.pdf"])
    start_cluster(declared, env={"DMS_DATABASE": dms.url, "DMS_FILES": str(docs)})
    eventually(lambda: dms.sql("SELECT key, state FROM fulltext") == [("a.pdf", "done")])
    assert dms.sql("SELECT action FROM queue ORDER BY id") == [("pagecount",), ("thumbnail",), ("FULLTEXT",)]


def test_a_mapping_that_does_not_fit_names_the_cause(dms, tmp_path):
    dms.sql("CREATE TABLE strict AS SELECT * FROM work")
    dms.sql("ALTER TABLE strict ADD COLUMN made DATE NOT NULL")
    for changes, cause in [
        ({"table": "wrok"}, "no table 'wrok'. Did you mean 'work'"),
        ({"columns": INTAKE["columns"] | {"owner": "workers"}}, "Did you mean 'worker'"),
        ({"table": "strict"}, "would have no 'made'"),
    ]:
        with ForeignDatabase(dms.url).connected() as connection, pytest.raises(Refused, match=cause):
            QueueTable(connection, section(tmp_path, dms, **changes), "oak")


@only("sqlite")
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"source": "doc"}, "Did you mean 'docs'"),
        ({"params": {"width": "wide"}}, "'width'"),
        ({"project": "other"}, "has no source"),
        ({"follow-ups": [{"of": "pdf", "queue": "live", "action": "MAKE"}]}, "give it another queue"),
    ],
)
def test_a_wrong_section_is_refused(dms, tmp_path, changes, cause):
    with pytest.raises(Fault, match=cause):
        section(tmp_path, dms, **changes)
