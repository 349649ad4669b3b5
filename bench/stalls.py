"""The longest stall of the controller, and its peak memory, under very large jobs and many connections.

Each row has a new controller with the default topology, whose devices share its process and its event loop. Another
process sends it a small request every two milliseconds throughout, and the stall is its slowest answer. That includes
any time for which the engines kept the controller from both cores. Memory is the peak of the controller's process,
without its engines. Half of the zip's parts cannot be converted. The 50,000 results are pages drawn as images.
"""

import io
import multiprocessing
import re
import resource
import socket
import time
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path
from typing import Any

import pikepdf
from pikepdf import Name

from tests.cluster import TOKEN, Cluster, eventually
from tests.rig import SECRET, Receiver

from .harness import Row

TARGET = 0.1


def measure(folder: Path) -> Iterator[Row]:
    receiver = Receiver()
    topology = f"""
extends: default
targets: {{out: {{type: folder, path: ./delivered}}}}
callbacks: {{erp: {{url: "{receiver.url}", secret: "{SECRET}"}}}}
"""
    for number, (what, scenario) in enumerate(SCENARIOS.items()):
        with Cluster(folder / str(number), topology) as cluster:
            cluster.http.timeout = 3600
            cluster.all_ready()
            with _watched(cluster) as stall:
                scenario(cluster)
            figures = f"{stall.value * 1000:.0f} ms, {_peak_megabytes(cluster):.0f} MB"
            yield Row(what, figures, target="100 ms", met=stall.value < TARGET)


def _large_zip(cluster: Cluster) -> None:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for number in range(5000):
            archive.writestr(f"{number}.pdf", _pdf(range(number, number + 1)))
            archive.writestr(f"{number}.bin", bytes(range(256)) + b"%d" % number)
    job = _succeeded(cluster.run("render", ("parts.zip", content.getvalue()), width=20))
    assert (job["file_count"], job["finding_count"]) == (10_000, 5000)


def _many_pages(cluster: Cluster) -> None:
    book = ("book.pdf", _pdf(range(20_000)))
    job = _succeeded(cluster.run("text", book, redo=True))  # A task for each page.
    assert len(cluster.history(job)) > 20_000
    cluster.http.get(f"/console/jobs/{job['id']}").raise_for_status()
    assert _succeeded(cluster.run("render", book, width=20))["file_count"] == 20_000


def _many_results(cluster: Cluster, **params: str) -> list[dict[str, Any]]:
    books = [(f"{book}.pdf", _pdf(range(book * 10_000, (book + 1) * 10_000))) for book in range(5)]
    return [_succeeded(cluster.run("render", *books, width=60, **params)) for _ in range(1 if params else 4)]


def _reading_results(cluster: Cluster) -> None:
    job = _many_results(cluster)[0]
    assert [each["file_count"] for each in cluster.http.get("/v1/jobs").json()] == [50_000] * 4
    cluster.http.get(f"/v1/jobs/{job['id']}", headers={"Accept": "application/xml"}).raise_for_status()
    for path in "", "/results?offset=49000", "/files", "/history":
        cluster.http.get(f"/v1/jobs/{job['id']}{path}").raise_for_status()
    for path in "", f"/{job['id']}":
        cluster.http.get(f"/console/jobs{path}").raise_for_status()


def _delivering_results(cluster: Cluster) -> None:
    (cluster.folder / "delivered").mkdir()
    [job] = _many_results(cluster, deliver="out", callback="erp")
    eventually(lambda: not cluster.http.get(f"/v1/jobs/{job['id']}/callbacks").json()[0]["due"])
    assert len(list((cluster.folder / "delivered").iterdir())) == 50_000


def _many_commands(cluster: Cluster, count: int) -> None:
    commands = "<Commands>" + "<Command><CmdName>probe</CmdName></Command>" * count + "</Commands>"
    assert cluster.http.post("/v1/commands", content=commands).status_code == 200
    cluster.http.get("/v1/jobs", params={"limit": 1000}).raise_for_status()


def _many_connections(cluster: Cluster) -> None:
    """A third say nothing, a third send a header a byte at a time, and a third stall in an upload. Jobs go on."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    head = f"POST /v1/commands HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9999\r\n"
    openings = b"", f"{head}Slow: ".encode(), f"{head}\r\n<Command>".encode()
    host, port = cluster.url.removeprefix("http://").split(":")
    with ExitStack() as stack:
        connections: list[socket.socket] = []
        for number in range(5000):
            connections.append(stack.enter_context(socket.create_connection((host, int(port)))))
            connections[-1].sendall(openings[number % 3])
        for _ in range(5):
            for connection in connections[1::3]:
                with suppress(ConnectionError):  # The controller closes the oldest of those that have shown no token.
                    connection.sendall(b"x")
            _succeeded(cluster.run("probe", sleep=1))
    _succeeded(cluster.run("probe", sleep=1))


SCENARIOS: dict[str, Callable[[Cluster], None]] = {
    "`render` of a zip of 10,000 parts": _large_zip,
    "`text` and `render` of 20,000 pages": _many_pages,
    "Four jobs of 50,000 results, then listed, read and zipped": _reading_results,
    "A job of 50,000 results, delivered and called back": _delivering_results,
    "10,000 commands in one request": partial(_many_commands, count=10_000),
    "100,000 commands in one request": partial(_many_commands, count=100_000),
    "5,000 idle or slow connections": _many_connections,
}


def _pdf(numbers: range) -> bytes:
    """The list of pages is written at once, since adding a page takes longer the more there are."""
    pdf = pikepdf.new()
    font = pikepdf.Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    shared = {"Type": Name.Page, "Parent": pdf.Root.Pages, "MediaBox": [0, 0, 120, 40]}
    shared["Resources"] = pdf.make_indirect(pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font)))
    texts = (pdf.make_stream(b"BT /F 11 Tf 5 15 Td (This is page %d.) Tj ET" % number) for number in numbers)
    pdf.Root.Pages.Kids = [pdf.make_indirect(pikepdf.Dictionary(Contents=text, **shared)) for text in texts]
    pdf.Root.Pages.Count = len(numbers)
    pdf.save(content := io.BytesIO())
    return content.getvalue()


def _succeeded(job: dict[str, Any]) -> dict[str, Any]:
    assert job["state"] == "succeeded", job["error"]
    return job


@contextmanager
def _watched(cluster: Cluster) -> Generator["Synchronized[float]"]:
    stall = multiprocessing.Value("d", 0.0)
    watcher = multiprocessing.Process(target=_watch, args=(cluster.url, stall))
    watcher.start()
    try:
        yield stall
        assert watcher.is_alive(), "the controller stopped answering"
    finally:
        watcher.kill()
        watcher.join()


def _watch(url: str, stall: "Synchronized[float]") -> None:
    connection = HTTPConnection(url.removeprefix("http://"))
    while True:
        began = time.perf_counter()
        connection.request("GET", "/v1/projects", headers={"Authorization": f"Bearer {TOKEN}"})
        connection.getresponse().read()
        stall.get_obj().value = max(stall.get_obj().value, time.perf_counter() - began)  # No lock, as it is killed.
        time.sleep(0.002)


def _peak_megabytes(cluster: Cluster) -> float:
    status = Path(f"/proc/{cluster.processes['main'].pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
