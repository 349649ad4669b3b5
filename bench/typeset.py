"""Typesetting.

Documents a second on all cores, with different content in every job; the invoices are all from one seller. Oakgall
takes XML and images over HTTP and answers with the PDF, its cache off. The peers make the same pages from the same
data, in the same fonts, kerned, untagged and without hyphenation, but are handed finished XSL-FO or HTML and have the
images on disk. Apache FOP runs embedded in a Java HTTP server and is warmed with 3,000 invoices. Chromium reuses one
tab in one browser for each core, and its catalogue lacks the page numbers in contents and index, which it cannot
make. WeasyPrint runs in one process for each core, with its font and image caches kept.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from tests.cluster import Cluster

from .harness import Row
from .typeset_jobs import contents, load, peers


class Job(NamedTuple):
    title: str
    target: float
    jobs: dict[str, tuple[int, int]]
    """By system: how many warm it up and how many are timed, for each core."""


JOBS = {
    "invoice": Job(
        "Invoice, 2 pages",
        1.5,
        {"Oakgall": (50, 200), "FOP": (3000 // peers.CORES, 150), "Chromium": (10, 25), "WeasyPrint": (2, 8)},
    ),
    "article": Job(
        "Chinese article, 5 pages", 2, {"Oakgall": (5, 50), "FOP": (10, 5), "Chromium": (3, 15), "WeasyPrint": (1, 6)}
    ),
    "catalogue": Job(
        "Catalogue, 100 pages", 1, {"Oakgall": (1, 8), "FOP": (6, 4), "Chromium": (1, 5), "WeasyPrint": (0, 1)}
    ),
}
PEERS = {"FOP": (peers.fop, "fo"), "Chromium": (peers.chromium, "html"), "WeasyPrint": (peers.weasyprint, "html")}


def rates(system: str, presses: Sequence[load.Press], prepare: Callable[[str, bytes], bytes]) -> dict[str, float]:
    measured = {}
    for kind, job in JOBS.items():
        warm, timed = (count * peers.CORES for count in job.jobs[system])
        documents = [prepare(kind, getattr(contents, kind)(seed)) for seed in range(timed + min(warm, 100))]
        load.rate(presses, islice(cycle(documents[timed:]), warm))
        measured[kind] = load.rate(presses, documents[:timed])
    return measured


def measure(folder: Path) -> Iterator[Row]:
    pictures = contents.pictures()
    for name, picture in pictures.items():
        (folder / name).write_bytes(picture)
    with Cluster(folder / "cluster") as cluster:
        clients = [load.oakgall(cluster) for _ in range(peers.CLIENTS)]
        ours = rates("Oakgall", clients, lambda kind, xml: load.form(xml, pictures if kind == "catalogue" else {}))
    theirs = {}
    for name, (start, language) in PEERS.items():
        with start(folder) as presses:
            theirs[name] = rates(name, presses, partial(peers.markup, language))
    for kind, job in JOBS.items():
        ranked = sorted(((each[kind], name) for name, each in theirs.items()), reverse=True)
        ratio = ours[kind] / ranked[0][0]
        figures = ", ".join(f"{name} {rate:.3g}/s" for rate, name in ranked)
        yield Row(job.title, f"{ours[kind]:.3g}/s", figures, ratio, f"{job.target}x", ratio >= job.target)
