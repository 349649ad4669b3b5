"""A queue table of 100,000 rows.

A table in SQLite, with the indexes that docs/intake.md names, is filled with 100,000 rows, each for an object of its
own, and drained by the default topology with `rows-per-slot: 8`. One object in a hundred is a small PDF, the same for
all, and has follow-up rows and a full-text state written; the others have no file, so that the queue is measured and
not a converter. The rate is taken for each tenth of the table, and the first tenth includes the start of the engines.
Halfway, a row is put into a more urgent queue and timed until it is gone.
"""

import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import psutil
import pymupdf

from tests.cluster import Cluster

from .harness import Row, megabytes

ROWS = 100_000
TOPOLOGY = """
extends: default
sources:
  dms:
    type: sql
    url: sqlite:///../objects.db
    describe: SELECT 'v1' AS version, :key % 100 = 0 AS has_file
    query: SELECT content FROM files WHERE :key % 100 = 0
intake:
  - type: queue
    url: sqlite:///../dms.db
    table: queue
    source: dms
    rows-per-slot: 8
    queues: {live: {priority: 10}, backfill: {}}
    follow-ups: [{of: pagecount, queue: meta}, {of: thumbnail, queue: meta}, {of: text, queue: index}]
    status: {table: fulltext}
"""
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE queue (id INTEGER PRIMARY KEY, key TEXT, action TEXT, queue TEXT, owner TEXT);
CREATE INDEX queue_by_turn ON queue (queue, owner, id);
CREATE INDEX queue_by_key ON queue (key);
CREATE TABLE fulltext (key TEXT PRIMARY KEY, state TEXT);
"""
ADD = "INSERT INTO queue (key, action, queue) VALUES (?, 'rendition', ?)"


def measure(folder: Path) -> Iterator[Row]:
    _make_objects(folder / "objects.db")
    with (
        closing(sqlite3.connect(folder / "dms.db", timeout=60)) as dms,
        Cluster(folder / "cluster", TOPOLOGY) as cluster,
    ):
        dms.executescript(SCHEMA)
        with dms:
            dms.executemany(ADD, ((str(key), "backfill") for key in range(1, ROWS + 1)))
        _until_gone(dms, "key = ? AND action = 'rendition'", str(ROWS - 1))
        controller = psutil.Process(cluster.processes["main"].pid)
        marks, memory, used = [time.perf_counter()], [], [sum(controller.cpu_times()[:2])]
        for tenth in range(9, -1, -1):
            _until_gone(dms, "key = ? AND action = 'rendition'", str(tenth * ROWS // 10 + 1))
            marks.append(time.perf_counter())
            memory.append(megabytes(controller.pid))
            used.append(sum(controller.cpu_times()[:2]))
            if tenth == 5:
                with dms:
                    dms.execute(ADD, (str(ROWS + 1), "live"))
                _until_gone(dms, "queue = ?", "live")
                overtaking = time.perf_counter() - marks[-1]
        _until_gone(dms, "queue = ?", "backfill")
        assert dms.execute("SELECT count(*) FROM queue").fetchone() == (3 * ROWS // 100,)
        assert dms.execute("SELECT state, count(*) FROM fulltext GROUP BY 1").fetchall() == [("done", ROWS // 100)]

    rates = [ROWS / 10 / (later - earlier) for earlier, later in pairwise(marks)]
    steadiness = min(rates) / statistics.median(rates)
    yield Row(f"{ROWS:,} rows", f"{ROWS / (marks[-1] - marks[0]):,.0f} rows/s")
    yield Row("Rows/s in each tenth", ", ".join(f"{rate:.0f}" for rate in rates))
    yield Row("The slowest tenth, of the median", f"{steadiness:.0%}", target="75% or more", met=steadiness >= 0.75)
    costs = (f"{(later - earlier) * 10_000 / ROWS:.2f}" for earlier, later in pairwise(used))
    yield Row("The controller's CPU ms for a row, in each tenth", ", ".join(costs))
    yield Row("An urgent row, behind half the table", f"{overtaking * 1000:.0f} ms")
    yield Row("The controller's memory, after the second tenth and the last", f"{memory[1]:.0f}, {memory[-1]:.0f} MB")


def _make_objects(path: Path) -> None:
    with pymupdf.open() as pdf, closing(sqlite3.connect(path)) as objects, objects:
        pdf.new_page().insert_text((72, 72), "A page with some text of its own.")
        objects.execute("CREATE TABLE files AS SELECT ? AS content", (pdf.tobytes(),))


def _until_gone(dms: sqlite3.Connection, condition: str, value: str) -> None:
    deadline = time.monotonic() + 300
    while dms.execute(f"SELECT 1 FROM queue WHERE {condition} LIMIT 1", (value,)).fetchall():
        assert time.monotonic() < deadline, "the table does not drain"
        time.sleep(0.01)
