"""Converting and rendering.

Oakgall is called over HTTP with its cache off and answers with the result's bytes; requests send new bytes unless a row
says otherwise. Its times include the checks of text and fonts. unoserver runs the same LibreOffice and is called over
XML-RPC from a running client. pdftoppm reads a local file and writes JPEG of the same size and quality, in one process
for each core where there are many pages; Oakgall writes pages without colour in grey. pdftotext reads a local file too,
and does not look for pages that need OCR. The two sides take turns, and each figure is a median.
"""

import io
import os
import shutil
import statistics
import subprocess
import sys
import xmlrpc.client
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from queue import Queue

import pikepdf
import typst

from oakgall.devices.functions.office import program_folder, uno_folder
from tests.cluster import Cluster, eventually, free_port
from tests.workbench import CORPUS

from .harness import Row, timed

DOCUMENTS = CORPUS / "documents"
OFFICE = ("page_1.docx", "testWORD_various.docx", "testEXCEL.xlsx", "testPPT_various.pptx")
CORES = os.cpu_count() or 1
_numbers = count()


def fresh(content: bytes) -> bytes:
    """The same PDF or zipped document under another hash."""
    comment = b"%% %d\n" % next(_numbers)
    if content.startswith(b"%PDF"):
        return content + comment
    with zipfile.ZipFile(copy := io.BytesIO(content), "a") as package:
        package.comment = comment
    return copy.getvalue()


def call(cluster: Cluster, flow: str, name: str, content: bytes, **params: object) -> bytes:
    form = {key: str(value) for key, value in params.items()} | {"cache": "refresh"}
    answer = cluster.http.post(
        f"/v1/flows/{flow}", files={"file": (name, content)}, data=form, headers={"Accept": "*/*"}
    )
    return answer.raise_for_status().content


def race(ours: Callable[[], object], peer: Callable[[], object], repeats: int) -> tuple[float, float]:
    times = [(timed(ours), timed(peer)) for _ in range(repeats + 2)][2:]
    return statistics.median(each for each, _ in times), statistics.median(each for _, each in times)


def row(what: str, peer: str, times: tuple[float, float], target: float | None, files: int = 0) -> Row:
    ours, theirs = (f"{files / each:.1f} files/s" if files else f"{each * 1000:.0f} ms" for each in times)
    ratio = times[1] / times[0]
    return Row(
        what, ours, f"{peer}: {theirs}", ratio, f"{target}x" if target else "", ratio >= target if target else None
    )


@contextmanager
def unoserver(folder: Path) -> Iterator[str]:
    bridge, port = folder / "bridge", free_port()
    bridge.mkdir(parents=True)
    for module in uno_folder(program_folder({})).glob("*uno*"):
        (bridge / module.name).symlink_to(module)
    options = ["--port", str(port), "--uno-port", str(free_port()), "--user-installation", str(folder / "profile")]
    command = [Path(sys.executable).with_name("unoserver"), "--quiet", *options]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(bridge)}, stdout=quiet, stderr=quiet) as server:

        def answers() -> object:
            with suppress(OSError):
                return xmlrpc.client.ServerProxy(f"http://127.0.0.1:{port}").info()

        try:
            eventually(answers)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def through_unoserver(url: str, content: bytes) -> None:
    with xmlrpc.client.ServerProxy(url, allow_none=True) as proxy:
        assert proxy.convert(None, content, None, "pdf", None, [], False).data.startswith(b"%PDF")


def office(cluster: Cluster, folder: Path) -> Iterator[Row]:
    files = {name: (DOCUMENTS / name).read_bytes() for name in OFFICE}
    batch = list(files) * 8

    def ours(name: str) -> None:
        assert call(cluster, "convert", name, fresh(files[name])).startswith(b"%PDF")

    def crowd(convert: Callable[[str], None]) -> None:
        with ThreadPoolExecutor(2 * CORES) as callers:
            list(callers.map(convert, batch))

    def pool(urls: list[str]) -> Callable[[str], None]:
        idle: Queue[str] = Queue()
        for url in urls * 2:  # One request waits at each server while it works on another.
            idle.put(url)

        def convert(name: str) -> None:
            through_unoserver(url := idle.get(), fresh(files[name]))
            idle.put(url)

        return convert

    with ExitStack() as stack:
        urls = [stack.enter_context(unoserver(folder / f"unoserver{number}")) for number in range(CORES)]
        what = f"Those four, {2 * CORES} callers"
        crowds = [
            row(
                what,
                peer,
                race(lambda: crowd(ours), lambda servers=servers: crowd(pool(servers)), 3),
                target,
                len(batch),
            )
            for peer, servers, target in (("unoserver", urls[:1], 2), (f"{CORES} unoservers", urls, None))
        ]
        for name in files:
            times = race(
                lambda name=name: ours(name), lambda name=name: through_unoserver(urls[0], fresh(files[name])), 15
            )
            yield row(f"{name} to PDF, one caller", "unoserver", times, 1.5)
        yield from crowds


def pdftoppm(source: Path, folder: Path, pages: int, *options: str) -> None:
    share = -(-pages // CORES)
    command = ["pdftoppm", "-jpeg", "-jpegopt", "quality=85", *options]
    ranges = [("-f", str(first), "-l", str(min(first + share - 1, pages))) for first in range(1, pages + 1, share)]
    assert not any(
        each.wait() for each in [subprocess.Popen([*command, *each, source, folder / "p"]) for each in ranges]
    )


def rendering(cluster: Cluster, folder: Path) -> Iterator[Row]:
    prose = "#for n in range(100) [= Chapter #n\n#lorem(520)#pagebreak(weak: true)]"
    (folder / "text.pdf").write_bytes(typst.compile(prose.encode(), pdf_tags=False))
    with pikepdf.open(DOCUMENTS / "GeoTopo-komprimiert.pdf") as book:
        del book.pages[100:]
        book.save(folder / "book.pdf")
    for name, kind in (("text.pdf", "text"), ("book.pdf", "formulas and colour figures")):
        content, source = (folder / name).read_bytes(), folder / name

        def pages(name: str = name, content: bytes = content) -> None:
            assert len(zipfile.ZipFile(io.BytesIO(call(cluster, "render", name, fresh(content)))).namelist()) == 100

        times = race(pages, lambda source=source: pdftoppm(source, folder, 100, "-r", "150"), 3)
        yield row(f"100 pages of {kind} to JPEG, 150 dpi", f"{CORES} pdftoppm", times, 2)

        def text(name: str = name, content: bytes = content) -> None:
            assert call(cluster, "text", name, fresh(content)).count(b"\f") == 99

        peer = partial(subprocess.run, ["pdftotext", source, folder / "p.txt"], check=True)
        yield row("Their text", "pdftotext", race(text, peer, 5), None)
        for sent, vary in (("new each time", fresh), ("the same again", bytes)):

            def thumbnail(name: str = name, content: bytes = content, vary: Callable[[bytes], bytes] = vary) -> None:
                call(cluster, "render", name, vary(content), pages=1, width=200)

            scaled = ("-scale-to-x", "200", "-scale-to-y", "-1")
            times = race(thumbnail, lambda source=source, scaled=scaled: pdftoppm(source, folder, 1, *scaled), 30)
            yield row(f"Its first page, 200 pixels wide; {len(content) / 1e6:.1f} MB, {sent}", "pdftoppm", times, 2)


def measure(folder: Path) -> Iterator[Row]:
    if not (DOCUMENTS.is_dir() and shutil.which("pdftoppm") and Path(sys.executable).with_name("unoserver").exists()):
        yield Row("Skipped: needs the corpus, pdftoppm and unoserver", "")
        return
    with Cluster(folder / "cluster") as cluster:
        yield from rendering(cluster, folder)
        yield from office(cluster, folder)
