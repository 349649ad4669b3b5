"""OCR from 40 to 1,000 pages.

The 40 book pages, and the same 25 times over, each copy with images of its own, over HTTP on a warm cluster. Memory is
the peak of the resident sizes of all the cluster's processes together, sampled five times a second.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import pymupdf

from tests.cluster import Cluster

from .harness import Row, megabytes
from .ocr import SCANS


def run(cluster: Cluster, file: Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    began, peak = time.perf_counter(), 0
    job = cluster.run("ocr", file, mode="async", cache="refresh")
    while job["state"] in ("queued", "running"):
        peak = max(peak, megabytes(cluster.processes["main"].pid, with_children=True))
        job = cluster.job(job, wait=0.2)
    assert job["state"] == "succeeded", job["error"]
    return time.perf_counter() - began, peak


def measure(folder: Path) -> Iterator[Row]:
    if not SCANS.is_dir():
        yield Row("Skipped: it needs the corpus", "")
        return
    books, long = SCANS / "books-40.pdf", pymupdf.open()
    for _ in range(25):
        long.insert_pdf(pymupdf.open(books))
    long.save(folder / "long.pdf")
    with Cluster(folder / "cluster") as cluster:
        run(cluster, books)
        (few_seconds, few_memory), (seconds, memory) = run(cluster, books), run(cluster, folder / "long.pdf")
    few, many = 1000 * few_seconds / 40, seconds
    yield Row("Time a page, 40 and 1,000 pages", f"{few:.0f} ms, {many:.0f} ms", target="flat", met=many < 1.15 * few)
    flat = memory < 1.15 * few_memory
    yield Row("Memory, 40 and 1,000 pages", f"{few_memory:.0f} MB, {memory:.0f} MB", target="flat", met=flat)
