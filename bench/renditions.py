"""Renditions and the cache.

Thumbnails are asked for at their versioned URLs over 16 connections, each time of another of 100,000 objects. Those
were written straight into the database, and share the files of 500 real thumbnails. The peer is Starlette's
`StaticFiles` on the same uvicorn, serving the same files with no token. The quick preview is the first request for a
new object, on warm engines; its OCR time is that of `as=text` for the same bytes in a new cluster. The cost of a miss
is the difference between the medians of new invoices sent in turn to two clusters, with the cache on and off.
"""

import asyncio
import random
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
from msgspec.structs import asdict
from sqlalchemy import create_engine

from oakgall.controller.cache import entries
from oakgall.controller.database import tables
from oakgall.controller.renditions import objects
from oakgall.controller.renditions.rendition_set import RenditionSet
from oakgall.model.document import Blob, Document
from oakgall.model.renditions import RenditionParams
from tests.cluster import TOKEN, Cluster, eventually, free_port
from tests.devices.functions.ocr import scans
from tests.samples import files
from tests.workbench import CORPUS

from .harness import Row, timed
from .typeset_jobs.contents import WORDS, invoice

OBJECTS, FILES, REQUESTS, CONNECTIONS = 100_000, 500, 5000, 16
TOPOLOGY = "extends: default\nsources: {docs: {type: folder, path: docs}}"
STATIC = """
import sys, uvicorn
from starlette.staticfiles import StaticFiles
uvicorn.run(StaticFiles(directory=sys.argv[1]), port=int(sys.argv[2]), log_config=None, access_log=False,
            lifespan="off", server_header=False, proxy_headers=False)
"""


def archive(folder: Path) -> Cluster:
    (folder / "docs").mkdir(parents=True)
    return Cluster(folder, TOPOLOGY)


def get(cluster: Cluster, key: str, kind: str) -> httpx.Response:
    return cluster.http.get(f"/v1/documents/docs/{key}", params={"as": kind}).raise_for_status()


def cpu_of(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def load(url: str, pid: int, paths: list[str]) -> tuple[float, float]:
    """Requests a second, and the server's CPU seconds for each."""

    async def connection(pending: Iterator[str]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        for path in pending:
            writer.write(f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            assert head.startswith(b"http/1.1 200"), head
            await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
        writer.close()

    async def together() -> None:
        pending = iter(paths)
        await asyncio.gather(*(connection(pending) for _ in range(CONNECTIONS)))

    before = cpu_of(pid)
    seconds = timed(lambda: asyncio.run(together()))
    return len(paths) / seconds, (cpu_of(pid) - before) / len(paths)


def fill(cluster: Cluster) -> list[tuple[str, str]]:
    """Returns each object's versioned URL, and its thumbnail's hash."""
    chance = random.Random(1)
    pages = ("\n".join(" ".join(chance.choices(WORDS, k=12)) for _ in range(45)) for _ in range(FILES))
    job = cluster.run("render", ("pages.pdf", files.pdf(*pages)), width=256)
    (static := cluster.folder / "static").mkdir()
    for file in job["files"]:
        (static / file["sha256"]).write_bytes(cluster.download(file))
    cluster.kill(how=signal.SIGTERM)
    known, made, urls = [], [], []
    for number in range(OBJECTS):
        content, file = sha256(b"%d" % number).hexdigest(), job["files"][number % FILES]
        picture = Document(("1",), "a.jpg", Blob(file["sha256"], file["size"]), facts=file["facts"])
        known.append(asdict(objects.ObjectRecord("default", "docs", f"{number}.pdf", "1", content)))
        made += RenditionSet("default", content, RenditionParams()).entries({"picture": [picture]})
        urls.append(
            (f"/v1/documents/docs/{number}.pdf?as=thumbnail&v={content[:16]}{file['sha256'][:16]}", file["sha256"])
        )
    engine = create_engine(f"sqlite:///{next(cluster.data.glob('*.db'))}")
    with engine.begin() as connection:
        connection.execute(tables.objects.insert(), known)
        entries.put(connection, made, time.time())
    engine.dispose()
    cluster.up()
    return urls


def answers(url: str) -> int | None:
    try:
        return httpx.get(url, verify=False).status_code
    except httpx.TransportError:
        return None


def thumbnails(folder: Path) -> Iterator[Row]:
    with archive(folder) as cluster:
        urls, port = fill(cluster), free_port()
        random.Random(2).shuffle(urls)
        with subprocess.Popen([sys.executable, "-c", STATIC, folder / "static", str(port)]) as static:
            try:
                eventually(lambda: answers(f"http://127.0.0.1:{port}/{urls[0][1]}"))
                rounds = [
                    (
                        load(cluster.url, cluster.processes["main"].pid, [url for url, _ in some]),
                        load(f"http://127.0.0.1:{port}", static.pid, [f"/{file}" for _, file in some]),
                    )
                    for some in (urls[turn * REQUESTS :][:REQUESTS] for turn in range(3))
                ]
            finally:
                static.terminate()
    (ours, our_cpu), (theirs, their_cpu) = (sorted(side)[1] for side in zip(*rounds, strict=True))
    yield Row(
        "Cached thumbnails/s", f"{ours:,.0f}", f"StaticFiles {theirs:,.0f}", ours / theirs, "0.5x", ours >= theirs / 2
    )
    yield Row("CPU for each", f"{our_cpu * 1e6:.0f} µs", f"StaticFiles {their_cpu * 1e6:.0f} µs", their_cpu / our_cpu)


def quick_preview(folder: Path) -> Iterator[Row]:
    if not (books := CORPUS / "scans" / "books-40.pdf").exists():
        yield Row("Quick preview: skipped, since it needs the corpus", "")
        return
    seconds = {}
    for kind in "pdf", "text":
        with archive(folder / kind) as cluster:
            (cluster.folder / "docs" / "warm.pdf").write_bytes(scans.scan(*[scans.picture()] * 4).tobytes())
            (cluster.folder / "docs" / "books.pdf").write_bytes(books.read_bytes())
            get(cluster, "warm.pdf", "text")
            seconds[kind] = timed(partial(get, cluster, "books.pdf", kind))
    ratio = seconds["text"] / seconds["pdf"]
    ours, theirs = f"{seconds['pdf'] * 1e3:.0f} ms", f"its OCR {seconds['text']:.1f} s"
    yield Row("Quick preview of books-40.pdf", ours, theirs, ratio, "20x", ratio >= 20)


def crowd(folder: Path) -> Iterator[Row]:
    with archive(folder) as cluster, ThreadPoolExecutor(100) as callers:
        (folder / "docs" / "new.docx").write_bytes(files.docx("A new document that everybody wants to see."))
        list(callers.map(lambda kind: get(cluster, "new.docx", kind), ["pdf", "thumbnail", "pagecount", "text"] * 25))
        steps = (step for job in cluster.http.get("/v1/jobs").json() for step in cluster.history(job))
        count = sum(step["operation"] == "office" for step in steps)
    yield Row("Conversions for 100 simultaneous requests, of four kinds", str(count), target="1", met=count == 1)


def invoices(folder: Path) -> Iterator[Row]:
    def command(seed: int) -> bytes:
        content = invoice(seed).decode().rpartition("?>")[2]
        group = (
            f'<ParamGroup name="input"><Param name="template">invoice</Param><Content>{content}</Content></ParamGroup>'
        )
        return f"<Command><CmdName>typeset</CmdName><Params>{group}</Params></Command>".encode()

    with Cluster(folder / "on") as on, Cluster(folder / "off", "extends: default\nrenditions: {cache: false}") as off:
        calls, commands = [each.caller("/v1/commands") for each in (on, off)], list(map(command, range(300)))
        for body in commands[:20]:
            calls[0](body), calls[1](body)
        before, times = [cpu_of(each.processes["main"].pid) for each in (on, off)], ([], [])
        for number, body in enumerate(commands[20:]):
            for side in (0, 1) if number % 2 else (1, 0):
                times[side].append(timed(partial(calls[side], body)))
        miss, without = map(statistics.median, times)
        cpu_on, cpu_off = (
            cpu_of(each.processes["main"].pid) - was for each, was in zip((on, off), before, strict=True)
        )
        hit = statistics.median(timed(partial(calls[0], body)) for body in commands)
    cost = miss - without
    yield Row("What a miss adds to an invoice", f"{cost * 1e3:.2f} ms", target="under 1 ms", met=cost < 1e-3)
    yield Row("The controller's CPU for that miss", f"{(cpu_on - cpu_off) / len(times[0]) * 1e3:.2f} ms")
    yield Row("An invoice from the cache", f"{hit * 1e3:.1f} ms", f"uncached {without * 1e3:.1f} ms", without / hit)


def measure(folder: Path) -> Iterator[Row]:
    for part in thumbnails, quick_preview, crowd, invoices:
        yield from part(folder / part.__name__)
