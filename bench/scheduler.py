"""Job queue.

Jobs that do nothing, from the first submission until the last result is stored, every commit synced. Oakgall takes
`probe` jobs as `<Commands>` of 500 over HTTP from four callers, and sends them through a logical device to two engine
processes. Huey and PgQueuer have two worker processes and are called in-process; PgQueuer enqueues 500 at a time and
dequeues 200, on uvloop. "Batched by hand" adds a group commit of results to its workers, which it does not have itself.
PgQueuer's rates are the better of two runs on emptied tables; the others are single runs.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cluster import Cluster
from tests.postgres import Postgres

from .harness import Row, median_time, timed

Figures = tuple[float, float, float]
"""Jobs/s with one stage and with three, and the seconds of a single call."""

JOBS, BATCH = 30_000, 500
TOPOLOGY = """
devices:
  floor: {devices: {probe: {function: probe, slots: 2}}}
flows:
  probe: {params: {sleep: {}}, stages: [{run: probe, with: {sleep: $sleep}}]}
  three: [{name: a, run: probe}, {name: b, run: probe}, {name: c, run: probe}]
"""


def run_jobs(cluster: Cluster, flow: str, jobs: int) -> None:
    body = f"<Commands>{f'<Command><CmdName>{flow}</CmdName></Command>' * BATCH}</Commands>"

    def send(_: int) -> None:
        assert cluster.http.post("/v1/commands", content=body).content.count(b'"succeeded","waiting_for"') == BATCH

    with ThreadPoolExecutor(4) as callers:
        list(callers.map(send, range(jobs // BATCH)))


def our_figures(folder: Path, options: list[str]) -> Figures:
    with Cluster(folder, TOPOLOGY, options) as cluster:
        run_jobs(cluster, "probe", 5000)
        one = JOBS / timed(lambda: run_jobs(cluster, "probe", JOBS))
        three = JOBS / 3 / timed(lambda: run_jobs(cluster, "three", JOBS // 3))
        call = cluster.caller("/v1/commands", b"<Command><CmdName>probe</CmdName></Command>")
        return one, three, median_time(call, 300)


def compare(database: str, ours: Figures, name: str, theirs: Figures, targets: tuple[int, int]) -> Iterator[Row]:
    for what, our, their, target in zip(("Jobs/s", "Three-stage jobs/s"), ours, theirs, targets, strict=False):
        goal = (f"{target}x", our / their >= target) if target else ()
        yield Row(f"{what}, {database}", f"{our:,.0f}", f"{name} {their:,.0f}", our / their, *goal)
    yield Row(
        f"One call, {database}", f"{ours[2] * 1e3:.1f} ms", f"{name} {theirs[2] * 1e3:.1f} ms", theirs[2] / ours[2]
    )


def measure(folder: Path) -> Iterator[Row]:
    from .scheduler_peers import huey_figures, pgqueuer_figures

    ours = our_figures(folder / "sqlite", [])
    yield from compare("SQLite", ours, "Huey", huey_figures(folder / "huey.db", JOBS // 2), (2, 4))
    with Postgres() as postgres:
        ours = our_figures(folder / "postgresql", ["--database", postgres.new_database()])
        for name, batched, targets in ("PgQueuer", False, (2, 4)), ("PgQueuer batched by hand", True, (0, 0)):
            theirs = pgqueuer_figures(postgres.new_database(), JOBS, batched)
            yield from compare("PostgreSQL", ours, name, theirs, targets)
