"""The console with 1,000,000 jobs stored.

Real jobs are run, and their rows are copied into a million, over three projects and four flows. One in a thousand has
failed, and one in ten is paused. The controller is started again on that database. Each figure is the median of nine
requests over loopback, for the HTML of a page. A search by part of a name reads one stretch of the jobs for each page.
"""

import signal
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pymupdf
from sqlalchemy import BigInteger, Text, case, cast, create_engine, literal, select, text

from oakgall.controller.database.tables import jobs
from oakgall.model.job import public_id
from tests.cluster import Cluster
from tests.postgres import Postgres

from .harness import Row, median_time

JOBS = 1_000_000
TARGET = 0.2


def measure(folder: Path) -> Iterator[Row]:
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(["fsync=off", "max_wal_size=4GB"]))
        for name, url in ("SQLite", f"sqlite:///{folder}/tasks.db"), ("PostgreSQL", postgres.new_database()):
            with Cluster(folder / name, options=["--database", url]) as cluster:
                for what, seconds in _timings(cluster, url):
                    yield Row(f"{name}: {what}", f"{seconds * 1000:.0f} ms", target="200 ms", met=seconds < TARGET)


def _timings(cluster: Cluster, url: str) -> Iterator[tuple[str, float]]:
    for project in "busy", "quiet":
        cluster.http.put(f"/v1/projects/{project}").raise_for_status()
    job = cluster.run("convert", ("minutes.txt", b"Minutes of the meeting"))
    cluster.kill(how=signal.SIGTERM)
    oldest = _multiply(url, int(job["id"], 16))
    cluster.up()
    with pymupdf.open() as book:
        for _ in range(2000):
            book.new_page()
        large = cluster.run("render", ("book.pdf", book.tobytes()), dpi=2)
    pages = {
        "the devices and the queues": ["/", "/console/queues", "/metrics"],
        "the newest jobs, and the oldest": ["/console/jobs", f"/console/jobs?before={public_id(oldest + 200)}"],
        "jobs by state, flow or project, common or rare": [
            f"/console/jobs?{query}"
            for query in ("state=succeeded", "state=failed", "state=review", "flow=ocr", "flow=text", "project=quiet")
        ],
        "a search by id or CmdId": [f"/console/jobs?q={text}" for text in (public_id(oldest + 1), "order-1")],
        "a search by part of a name": [f"/console/jobs?q={text}" for text in ("minutes", "nowhere", "origin")],
        "one job": [f"/console/jobs/{job['id']}"],
        f"a job with {len(large['files']):,} results": [f"/console/jobs/{large['id']}"],
        "the other pages": [
            f"/console/{page}" for page in ("verification", "templates", "windows", "timetables", "access", "changes")
        ],
    }
    for what, paths in pages.items():
        times = [median_time(lambda path=path: cluster.http.get(path).raise_for_status(), 9) for path in paths]
        yield what + " (the slowest)" * (len(paths) > 1), max(times)


def _multiply(url: str, model: int) -> int:
    """Returns the id just before the first copy's."""
    counted = select(cast(literal(1), BigInteger).label("n")).cte(recursive=True)
    n = counted.union_all(select(counted.c.n + 1).where(counted.c.n < JOBS)).c.n
    first = model - JOBS - 1
    failure = '{"failure":{"code":"timeout","message":"It took too long."}}'
    varied = {
        "id": n + first,
        "project": case((n % 100_000 == 7, "quiet"), (n % 3 == 0, "busy"), else_="default"),
        "flow": case((n % 50_000 == 2, "text"), (n % 7 == 0, "ocr"), (n % 7 < 3, "typeset"), else_="convert"),
        "state": case((n % 1000 == 5, "failed"), (n % 10 == 9, "paused"), else_="succeeded"),
        "outcome": case((n % 1000 == 5, failure), else_=jobs.c.outcome),
        "ended": case((n % 10 == 9, None), else_=jobs.c.ended),
        "cmd_id": "order-" + cast(n, Text),
    }
    copies = select(*(varied.get(column.name, column) for column in jobs.c)).join_from(
        n.table, jobs, jobs.c.id == model
    )
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        connection.execute(jobs.insert().from_select(list(jobs.c), copies))
        if engine.name == "postgresql":
            connection.execute(text("ANALYZE"))  # As its autovacuum would have, while the jobs came.
    engine.dispose()
    return first
