"""HTML to PDF.

Oakgall is called over HTTP with its cache off, gets new bytes each time, and answers with the result's bytes. Its times
include the check of the text. Neither side makes tags or bookmarks. Playwright drives the same Chromium from a running
Python process, with one warm browser for each core. For each document it opens a new page (`browser.new_page()`), sets
its content, prints it on A4 with backgrounds, and closes it. Both sides have two callers for each core, so that no core
waits for a request, and take turns. Each figure is a median. The CPU times count all processes of a side, its callers
included.
"""

import asyncio
import base64
import io
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
from PIL import Image
from playwright.async_api import Browser, async_playwright

from oakgall.devices.functions.browser import find_program
from tests.cluster import Cluster

from .convert import CORES, call
from .harness import Row, timed

CALLERS = 2 * CORES
BATCH, ROUNDS, TARGET = 6 * CALLERS, 5, 2
_numbers = count()
_STYLE = """<style>
body { font: 14px system-ui, sans-serif } table { width: 100%; border-collapse: collapse }
td, th { padding: 4px; border-bottom: 1px solid #ccc; text-align: left } tr:nth-child(even) { background: #f4f6fa }
.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 12px;
  & > div { padding: 12px; border-radius: 8px; background: color-mix(in srgb, #2563eb 12%, white) } }
</style>"""
_CHART = """<canvas id="chart" width="600" height="200"></canvas><table id="figures"></table><script>
const pen = chart.getContext("2d");
for (let month = 0; month < 12; month++) {
  const value = 40 + (month * 37) % 150;
  pen.fillRect(50 * month, 200 - value, 40, value);
  figures.insertRow().innerHTML = `<td>Month ${month + 1}</td><td>${(value * 1234.5).toLocaleString("en")}</td>`;
}
</script>"""
_PROSE = "Iron gall ink is pale when it is fresh, and darkens on the page as the air reaches it. " * 6


def pages() -> dict[str, str]:
    Image.radial_gradient("L").save(png := io.BytesIO(), "PNG")
    logo = f'<img width="80" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    cards = "".join(f"<div>Region {number}<h3>{number * 8412:,}</h3></div>" for number in range(1, 5))
    chapters = "".join(f"<h2>Chapter {number}</h2>{f'<p>{_PROSE}</p>' * 5}" for number in range(10))

    def table(length: int) -> str:
        rows = (f"<tr><td>{row}<td>Laid paper, lot {row * 7}<td>{row % 9}<td>{row * 3.7:.2f}" for row in range(length))
        return f"<table><thead><tr><th>No.<th>Item<th>Quantity<th>Amount<tbody>{''.join(rows)}</table>"

    bodies = {
        "An invoice with a logo": f"{logo}<h1>Invoice</h1><p>{_PROSE}</p>{table(15)}",
        "A report whose script draws a chart": f'<h1>Report</h1><div class="cards">{cards}</div>{_CHART}',
        "An article of 5 pages": f"<h1>Ink</h1>{chapters}",
        "A table of 300 rows": f"<h1>Statement</h1>{table(300)}",
    }
    return {
        kind: f'<!doctype html><meta charset="utf-8"><title>Page</title>{_STYLE}{body}' for kind, body in bodies.items()
    }


def fresh(html: str) -> str:
    return f"{html}<p>Number {next(_numbers)}</p>"


@contextmanager
def playwright(program: Path) -> Iterator[Callable[[str], None]]:
    """Gives a function that prints a batch of one kind of page."""

    async def print_share(browser: Browser, html: str) -> None:
        for _ in range(BATCH // CALLERS):
            page = await browser.new_page()
            await page.set_content(fresh(html))
            assert (await page.pdf(format="A4", print_background=True)).startswith(b"%PDF")
            await page.close()

    async def print_batch(html: str) -> None:
        await asyncio.gather(*(print_share(browser, html) for browser in browsers * 2))

    with asyncio.Runner() as runner:
        driver = runner.run(async_playwright().start())
        options = {"executable_path": program, "args": ["--host-resolver-rules=MAP * ~NOTFOUND"]}
        browsers = [runner.run(driver.chromium.launch(**options)) for _ in range(CORES)]
        try:
            yield lambda html: runner.run(print_batch(html))
        finally:
            for browser in browsers:
                runner.run(browser.close())
            runner.run(driver.stop())


def cpu_seconds() -> float:
    """Of this process and all below it, those that have ended included."""
    total = time.process_time()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def cost(print_batch: Callable[[str], None], html: str) -> tuple[float, float]:
    """The wall time and the CPU time for each document."""
    before = cpu_seconds()
    wall = timed(lambda: print_batch(html))
    return wall / BATCH, (cpu_seconds() - before) / BATCH


def figure(wall: float, cpu: float) -> str:
    return f"{1 / wall:.1f} documents/s, {cpu * 1000:.0f} ms of CPU"


def measure(folder: Path) -> Iterator[Row]:
    if not (program := find_program({})):
        yield Row("Skipped: needs Chromium", "")
        return
    with Cluster(folder / "cluster") as cluster, playwright(program) as peer, ThreadPoolExecutor(CALLERS) as callers:

        def convert(html: str) -> None:
            assert call(cluster, "convert", "page.html", fresh(html).encode()).startswith(b"%PDF")

        def ours(html: str) -> None:
            list(callers.map(convert, [html] * BATCH))

        for kind, html in pages().items():
            rounds = [(*cost(ours, html), *cost(peer, html)) for _ in range(ROUNDS + 1)][1:]
            wall, cpu, peer_wall, peer_cpu = map(statistics.median, zip(*rounds, strict=True))
            ratio = peer_wall / wall
            theirs = f"Playwright: {figure(peer_wall, peer_cpu)}"
            yield Row(f"{kind}, {CALLERS} callers", figure(wall, cpu), theirs, ratio, f"{TARGET}x", ratio >= TARGET)
