"""Memory while converting.

Peak resident memory, sampled twenty times a second, of the process that holds the controller and all devices, and of
the engines together (LibreOffice included). Each row sets a job beside one of a tenth or less of its size.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pikepdf
import typst

from tests.cluster import Cluster
from tests.samples.files import docx

from .convert import CORES, call
from .harness import Row, megabytes

FLAT = 1.25
"""The growth that still counts as flat."""


def peaks(cluster: Cluster, action: Callable[[], object]) -> tuple[float, float]:
    pid, done, samples = cluster.processes["main"].pid, threading.Event(), []

    def watch() -> None:
        while not samples or not done.wait(0.05):
            samples.append((own := megabytes(pid), megabytes(pid, with_children=True) - own))

    (watcher := threading.Thread(target=watch)).start()
    try:
        action()
    finally:
        done.set()
        watcher.join()
    return max(own for own, _ in samples), max(engines for _, engines in samples)


def rows(what: str, small: tuple[float, float], large: tuple[float, float], engines_flat: bool) -> Iterator[Row]:
    for who, before, after, flat in zip(
        ("controller and devices", "engines"), small, large, (True, engines_flat), strict=True
    ):
        met = after <= before * FLAT if flat else None
        yield Row(f"{what}: {who}", f"{before:.0f} MB, then {after:.0f} MB", target="flat" if flat else "", met=met)


def send(cluster: Cluster, flow: str, path: Path) -> None:
    """Streamed both ways."""
    with path.open("rb") as file:
        request = {"files": {"file": file}, "headers": {"Accept": "*/*"}}
        with cluster.http.stream("POST", f"/v1/flows/{flow}", **request) as answer:
            assert sum(map(len, answer.raise_for_status().iter_raw()))


def long_pdf(path: Path, pages: int) -> Path:
    path.write_bytes(
        typst.compile(f"#for n in range({pages}) [#n #lorem(300)#pagebreak(weak: true)]".encode(), pdf_tags=False)
    )
    return path


def heavy_pdf(path: Path, pages: int) -> Path:
    """Uncompressed scans of 25 MB each."""
    with pikepdf.new() as pdf:
        scan = {"Subtype": pikepdf.Name.Image, "Width": 5000, "Height": 5000, "BitsPerComponent": 8}
        for number in range(pages):
            page = pdf.add_blank_page()
            image = pdf.make_stream(bytes([number]) * 25_000_000, ColorSpace=pikepdf.Name.DeviceGray, **scan)
            page.Resources.XObject, page.Contents = {"/I": image}, pdf.make_stream(b"612 0 0 792 0 0 cm /I Do")
        pdf.save(path, compress_streams=False)
    return path


def measure(folder: Path) -> Iterator[Row]:
    for what, flow, make, sizes in (
        ("Rendering 200 pages, then 2,000", "render", long_pdf, (200, 2000)),
        ("Converting an upload of 100 MB, then 1 GB", "convert", heavy_pdf, (4, 40)),
    ):
        with Cluster(folder / flow) as cluster:
            paths = [make(folder / f"{size}.pdf", size) for size in sizes]
            small, large = (peaks(cluster, lambda flow=flow, path=path: send(cluster, flow, path)) for path in paths)
            yield from rows(what, small, large, engines_flat=False)
    with Cluster(folder / "office") as cluster, ThreadPoolExecutor(2 * CORES) as callers:

        def convert(numbers: range) -> None:
            list(callers.map(lambda number: call(cluster, "convert", "a.docx", docx(f"Letter {number}")), numbers))

        small, large = (peaks(cluster, lambda each=each: convert(each)) for each in (range(200), range(200, 2200)))
        yield from rows("200 office files, then 2,000 more", small, large, engines_flat=True)
