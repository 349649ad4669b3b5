"""The cluster itself.

The default topology on SQLite. Ready is from the start of the command to its first answer, on an empty data folder.
What the cluster adds is a sync call's time over HTTP less the engine's own, for 300 different invoices. The OCR
backlog is `scans/books-40.pdf`, sent many times. The million are `probe` jobs that wait behind one that holds the
only slot, while the calls that are timed go to another device.
"""

import statistics
import time
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import count
from pathlib import Path

import msgspec
import psutil

from tests.cluster import Cluster
from tests.workbench import CORPUS

from . import scheduler
from .harness import Row, median_time, megabytes, timed

INVOICE = (files("oakgall.devices") / "formats/templates/shipped/invoice/sample.xml").read_text().partition("?>")[2]
BACKLOG = """
limits: {waiting-jobs: 2000000}
devices:
  floor:
    devices:
      slow: {function: probe, slots: 1, labels: [slow]}
      quick: {function: probe, slots: 1, labels: [quick]}
flows:
  slow: {params: {sleep: {}}, stages: [{run: probe, labels: [slow], with: {sleep: $sleep}, timeout: 1d}]}
  quick: [{run: probe, labels: [quick]}]
"""
numbers = count()


def command(flow: str, group: str = "") -> bytes:
    return f"<Command><CmdName>{flow}</CmdName><Params><ParamGroup>{group}</ParamGroup></Params></Command>".encode()


def invoices(cluster: Cluster, repeats: int) -> Iterator[tuple[float, float]]:
    """For each call, its seconds and those of its engine."""
    call = cluster.caller("/v1/commands")
    for _ in range(repeats):
        content = INVOICE.replace("</cbc:ID>", f"-{next(numbers)}</cbc:ID>", 1)
        body, began = command("typeset", f"<Content>{content}</Content>"), time.perf_counter()
        answer = call(body)
        yield time.perf_counter() - began, sum(stage["ran"] for stage in msgspec.json.decode(answer)["stages"])


def p95(calls: Iterable[tuple[float, float]]) -> float:
    return statistics.quantiles([seconds for seconds, _ in calls], n=20)[-1]


def default_topology(folder: Path) -> Iterator[Row]:
    began = time.perf_counter()
    with Cluster(folder) as cluster:
        cluster.http.get("/readyz").raise_for_status()
        ready, process = time.perf_counter() - began, psutil.Process(cluster.processes["main"].pid)
        yield Row("`oakgall up` until ready", f"{ready:.2f} s", target="2 s", met=ready <= 2)
        time.sleep(1)
        idle, memory = process.cpu_percent(5), megabytes(process.pid, with_children=True)
        yield Row("Idle", f"{idle:.1f}% CPU, {memory:.0f} MB", target="none, 300 MB", met=idle < 0.5 and memory < 300)

        list(invoices(cluster, 50))
        calls = list(invoices(cluster, 300))
        added = statistics.median(seconds - ran for seconds, ran in calls)
        yield Row("Added to a warm invoice, median", f"{added * 1e3:.1f} ms", target="5 ms", met=added <= 0.005)

        if CORPUS.is_dir():
            for _ in range(10):
                cluster.run("ocr", CORPUS / "scans/books-40.pdf", mode="async", cache="refresh")
            time.sleep(3)
            busy = p95(invoices(cluster, 200))
            assert cluster.http.get("/v1/jobs", params={"state": "queued,running"}).json(), "the backlog ran out"
            figure = f"{busy * 1e3:.0f} ms; idle {p95(calls) * 1e3:.0f} ms"
            yield Row("Invoice under an OCR backlog, p95", figure, target="3x idle", met=busy <= 3 * p95(calls))


def million(folder: Path) -> Iterator[Row]:
    waiting = command("slow", '<Param name="mode">async</Param><Param name="sleep">80000</Param>')
    with Cluster(folder, BACKLOG) as cluster:

        def times() -> dict[str, float]:
            calls = {
                "Submit": cluster.caller("/v1/commands", waiting),
                "List": cluster.caller("/v1/jobs?state=queued&limit=50"),
                "Dispatch and end": cluster.caller("/v1/commands", command("quick")),
            }
            return {what: median_time(call, 100) for what, call in calls.items()}

        times()
        empty = times()
        fill = cluster.caller("/v1/commands", b"<Commands>%s</Commands>" % (waiting * 5000))
        filling = timed(lambda: [len(fill()) for _ in range(200)])
        yield Row("Accepting 1,000,000 jobs", f"{1e6 / filling:,.0f} jobs/s")
        memory = megabytes(cluster.processes["main"].pid)
        for what, seconds in times().items():
            figure = f"{seconds * 1e3:.1f} ms; with 200 waiting {empty[what] * 1e3:.1f} ms"
            yield Row(f"{what}, with 1,000,000 waiting", figure, target="2x", met=seconds <= 2 * empty[what])
        cluster.kill()
        restart = timed(cluster.up)
        figure = (
            f"{memory:.0f} MB; {megabytes(cluster.processes['main'].pid):.0f} MB after a restart of {restart:.1f} s"
        )
        yield Row("Controller with 1,000,000 waiting", figure, target="300 MB", met=memory < 300)


def soak(folder: Path) -> Iterator[Row]:
    with Cluster(folder, scheduler.TOPOLOGY) as cluster:
        sizes = []
        for jobs in 20_000, 100_000:
            scheduler.run_jobs(cluster, "probe", jobs)
            sizes.append(megabytes(cluster.processes["main"].pid, with_children=True))
        figure = f"{sizes[0]:.0f} MB, then {sizes[1]:.0f} MB"
        yield Row("Memory over 100,000 jobs, engines included", figure, target="flat", met=sizes[1] < 1.15 * sizes[0])


def measure(folder: Path) -> Iterator[Row]:
    for part in default_topology, million, soak:
        yield from part(folder / part.__name__)
