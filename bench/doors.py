"""Every flow through every door.

Milliseconds from the call until the results are with the caller, warm, with `cache=refresh`; the best of three. Each
flow has a usual input and one ten times its size, all made here from one random text. The doors are a form, an XML
command with base64, SOAP through zeep, the Python client, `oakgall run` as a new process, and a command file in a jobs
folder that is looked into every 10 ms and lets a file settle for none. `rendition` takes its input from a source and
gives no file. The queue table takes only renditions, and has a benchmark of its own.
"""

import base64
import random
import textwrap
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pymupdf
import requests
import zeep

from oakgall.client import Client
from tests.cluster import TOKEN, Cluster

from .harness import Row, timed

WORDS = "the gall of an oak gives ink that scribes kept for charters deeds and maps since it darkens with age"
TOPOLOGY = """
extends: default
sources: {inputs: {type: folder, path: ..}}
intake: [{type: folder, path: jobs, poll: 0.01s, settle: 0s}]
"""


class Order(NamedTuple):
    what: str
    flow: str
    files: list[Path]
    params: dict[str, str]


def orders(folder: Path, times: int) -> Iterator[Order]:
    words = partial(random.Random(times).choices, WORDS.split())
    lines = textwrap.wrap(" ".join(words(k=2000 * times)), 80)
    records, text, typed, scan = (folder / f"{times}{end}" for end in (".csv", ".txt", ".pdf", "-scan.pdf"))
    rows = (f"Reader {n},Lane {n},Subject {n},{' '.join(words(k=80))}" for n in range(10 * times))
    records.write_text("\n".join(["name,street,subject,body", *rows]))
    text.write_text("\n".join(lines))
    with pymupdf.open() as pages, pymupdf.open() as pictures:
        for number in range(3 * times):
            pages.new_page().insert_text((60, 70), lines[number * 40 : number * 40 + 40], fontsize=11)
        for page in pages.pages(0, times):
            pictures.new_page().insert_image(page.rect, pixmap=page.get_pixmap(dpi=300, colorspace="gray"))
        pages.save(typed)
        pictures.save(scan, deflate=True)
    length, scanned = f"{3 * times} pages", f"{times} scanned page{'s' * (times > 1)}"
    yield Order(f"{10 * times} letters", "typeset", [records], {"template": "letter", "merge": "true"})
    yield Order(f"{length} of text", "convert", [text], {})
    yield Order(length, "render", [typed], {})
    yield Order(f"{length} to PDF/A", "export", [typed], {"format": "pdfa-2b"})
    yield Order(length, "text", [typed], {})
    yield Order(scanned, "ocr", [scan], {})
    yield Order(scanned, "capture", [scan], {"verify": "never"})
    yield Order(length, "rendition", [], {"source": "inputs", "key": typed.name})
    yield Order(f"{scan.stat().st_size / 1e6:.1f} MB", "probe", [scan], {})


def command_xml(order: Order) -> str:
    params = (f'<Param name="{name}">{value}</Param>' for name, value in order.params.items())
    files = (f'<File name="{each.name}">{base64.b64encode(each.read_bytes()).decode()}</File>' for each in order.files)
    group = f"<ParamGroup>{''.join(params)}{''.join(files)}</ParamGroup>"
    return f"<Command><CmdName>{order.flow}</CmdName><Params>{group}</Params></Command>"


class Doors:
    def __init__(self, cluster: Cluster, out: Path) -> None:
        self._cluster = cluster
        self._out = out
        self._numbers = count()
        self._client = Client(cluster.url, TOKEN)
        session = requests.Session()
        session.headers["Authorization"] = f"Bearer {TOKEN}"
        self._soap = zeep.Client(f"{cluster.url}/soap?wsdl", transport=zeep.Transport(session=session)).service

    def by_name(self) -> dict[str, Callable[[Order], None]]:
        return {
            "form": self.form,
            "XML": self.xml,
            "SOAP": self.soap,
            "client": self.client,
            "`run`": self.run,
            "folder": self.folder,
        }

    def form(self, order: Order) -> None:
        files = [("file", (each.name, each.read_bytes())) for each in order.files]
        path = f"/v1/flows/{order.flow}"
        self._cluster.http.post(path, files=files, data=order.params, headers={"Accept": "*/*"}).raise_for_status()

    def xml(self, order: Order) -> None:
        job = self._cluster.http.post("/v1/commands", content=command_xml(order)).raise_for_status().json()
        for file in job["files"]:
            self._cluster.download(file)

    def soap(self, order: Order) -> None:
        items = [{"Param": {"_value_1": value, "name": name}} for name, value in order.params.items()]
        items += ({"File": {"_value_1": each.read_bytes(), "name": each.name}} for each in order.files)
        job = self._soap.Submit(CmdName=order.flow, Params={"ParamGroup": [{"_value_1": items}]})
        assert job.State == "succeeded", job
        for file in job.File:
            self._soap.GetFile(job.Id, file.name)

    def client(self, order: Order) -> None:
        job = self._client.run(order.flow, order.files, order.params)
        assert job.state == "succeeded", job.error
        for file in job.files:
            self._client.download(file, self._out / job.id / file.name)

    def run(self, order: Order) -> None:
        options = (f"--param={name}={value}" for name, value in order.params.items())
        out = self._out / str(next(self._numbers))
        self._cluster.command("run", order.flow, *order.files, *options, "-o", out, check=True)

    def folder(self, order: Order) -> None:
        name, folder = next(self._numbers), self._cluster.folder
        (folder / "next.xml").write_text(command_xml(order))
        (folder / "next.xml").rename(folder / f"jobs/{name}.xml")
        report, deadline = folder / f"jobs-results/{name}.result.xml", time.monotonic() + 60
        while not report.exists():
            assert time.monotonic() < deadline, f"no {report}"
            time.sleep(0.002)


def best(door: Callable[[Order], None], order: Order) -> float:
    return min(timed(partial(door, order)) for _ in range(3))


def measure(folder: Path) -> Iterator[Row]:
    (folder / "cluster/jobs").mkdir(parents=True)
    with Cluster(folder / "cluster", TOPOLOGY) as cluster:
        doors = Doors(cluster, folder / "out")
        for sizes in zip(orders(folder, 1), orders(folder, 10), strict=True):
            doors.form(sizes[1])  # Starts the engines.
            for order in sizes:
                order.params["cache"] = "refresh"
                figures = ", ".join(f"{name} {best(door, order) * 1e3:,.0f}" for name, door in doors.by_name().items())
                yield Row(f"`{order.flow}`, {order.what}, ms", figures)
