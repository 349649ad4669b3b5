"""Delivery under chaos.

120 jobs convert office files and mails, read scans, render pages and merge letters. They fetch their inputs from a
folder and deliver as `{cmd_id}/{n}-{name}.{ext}`, with each `if-exists` in turn. One job in four lacks its first input,
and is retried once that has been supplied. The controller, the converter, the press with the OCR, and the transfer
device are four processes, each with its own store. All this runs twice: undisturbed, and with a fault for each job and
each retry. Half of the faults are a SIGKILL or SIGSTOP of any host or engine at a random moment. The others kill the
controller or the transfer host just as one of the job's files appears in the target.

The two target folders must have the same paths. Engines write times and random ids into PDFs, so two PDFs count as the
same if each page has the same text and the same pixels at 50 dpi. Other files must have the same bytes. Each delivered
file must also have exactly the SHA-256 that its job records.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import pymupdf

from tests.cluster import Cluster, eventually, free_port
from tests.devices.functions.ocr import scans
from tests.samples import files

from .chaos import kill_and_restart, strike, submit
from .harness import Row

JOBS = 120
RETRIED = range(0, JOBS, 4)
HOSTS = ["office", "works", "dmz"]
TARGETS = ["keep-both", "replace", "fail"]
TOPOLOGY = """
extends: default
silence: 1s
hosts:
  main: {address: "127.0.0.1:PORT"}
devices:
  converter: {host: office}
  scanning: {host: works}
  press: {host: works}
  transfer: {host: dmz}
sources:
  in: {type: folder, path: in}
targets:
  keep-both: {type: folder, path: out}
  replace: {type: folder, path: out, if-exists: replace}
  fail: {type: folder, path: out, if-exists: fail}
"""

Job = dict[str, Any]
Order = tuple[str, dict[str, bytes]]
"""A flow and its inputs."""


def order(number: int) -> Order:
    """No two orders share an input, so that the cache answers none."""
    text = f"This is order number {number} for the warehouse."
    rtf, docx, pdf = rb"{\rtf1 %b}" % text.encode(), files.docx(text), files.pdf(text, "Second page")
    match number % 5:
        case 0:
            return "convert", {"offer.rtf": rtf, "offer.docx": docx}
        case 1:
            mails = (files.mail(f"Order {number}", text, [each]) for each in (("a.rtf", rtf), ("b.pdf", pdf)))
            return "convert", dict(zip(("first.eml", "second.eml"), map(bytes, mails), strict=True))
        case 2:
            pictures = [scans.picture(f"{text} Sheet {sheet}.") for sheet in range(3)]
            return "ocr", {"scan.pdf": scans.scan(*pictures[:2]).tobytes(), "scan.png": scans.encoded(pictures[2])}
        case 3:
            rows = [f"Reader {row};{text}\n" for row in range(60)]
            lists = {"few.csv": rows[:3], "many.csv": rows[3:]}
            return "typeset", {name: "".join(["name;body\n", *some]).encode() for name, some in lists.items()}
        case _:
            return "render", {"slides.pdf": pdf, "note.rtf": rtf.replace(b"}", b" A note.}")}


def command(number: int, flow: str, names: list[str]) -> str:
    params = {"mode": "async", "deliver": TARGETS[number % 3], "filename": "{cmd_id}/{n}-{name}.{ext}"}
    group = "".join(f'<Param name="{name}">{value}</Param>' for name, value in params.items())
    group += "".join(f'<File source="in" key="{number}/{name}"/>' for name in names)
    head = f"<CmdName>{flow}</CmdName><CmdId>{number}</CmdId>"
    return f"<Command>{head}<Params><ParamGroup>{group}</ParamGroup></Params></Command>"


def supply(folder: Path, inputs: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in inputs.items():
        (folder / name).write_bytes(content)


def files_in(folder: Path) -> dict[str, Path]:
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}


def fault(cluster: Cluster, pick: random.Random, target: Path) -> None:
    """`target` is the folder of the job that has just been sent."""
    if pick.random() < 0.5:
        time.sleep(pick.uniform(0, 2))
        eventually(lambda: strike(cluster, pick, ["main", *HOSTS, "engine", "engine"]))
    else:
        before, deadline = len(list(target.glob("[!.]*"))), time.monotonic() + 60
        while len(list(target.glob("[!.]*"))) == before and time.monotonic() < deadline:
            time.sleep(0.001)
        kill_and_restart(cluster, pick.choice(["main", "main", "dmz"]))


def run(folder: Path, orders: list[Order], disturb: Callable[[Cluster, Path], None]) -> list[Job]:
    ids: dict[str, str] = {}
    late = {number: dict([*inputs.items()][:1]) for number, (_, inputs) in enumerate(orders) if number in RETRIED}
    with Cluster(folder, TOPOLOGY.replace("PORT", str(free_port()))) as cluster:
        for host in HOSTS:
            cluster.join(host)
        for number, (flow, inputs) in enumerate(orders):
            supply(folder / f"in/{number}", {name: inputs[name] for name in inputs if name not in late.get(number, ())})
            submit(cluster, [command(number, flow, list(inputs))], ids)
            disturb(cluster, folder / f"out/{number}")
        jobs = [ended(cluster, {"id": key}) for key in ids]
        for number, inputs in late.items():
            supply(folder / f"in/{number}", inputs)
            cluster.steer(jobs[number], "retry").raise_for_status()
            disturb(cluster, folder / f"out/{number}")
        return [ended(cluster, job) for job in jobs]


def ended(cluster: Cluster, job: Job) -> Job:
    return eventually(lambda: (now := cluster.settled(job))["ended"] and now, 3600)


def content(path: Path) -> object:
    """What two runs must agree on."""
    if path.suffix == ".pdf":
        with suppress(pymupdf.FileDataError), pymupdf.open(path) as pdf:
            return [(page.get_text(), page.get_pixmap(dpi=50).digest) for page in pdf]
    return path.read_bytes()


def measure(folder: Path) -> Iterator[Row]:
    orders, pick = list(map(order, range(JOBS))), random.Random(1)
    calm = run(folder / "calm", orders, lambda *_: None)
    assert all(job["state"] == "succeeded" for job in calm), [job["error"] for job in calm]
    jobs = run(folder / "chaos", orders, lambda cluster, target: fault(cluster, pick, target))
    expected, found = files_in(folder / "calm/out"), files_in(folder / "chaos/out")
    same = sum(name in found and content(path) == content(found[name]) for name, path in expected.items())
    recorded = {file["facts"]["delivered"]: file["sha256"] for job in jobs for file in job["files"]}
    hashes = {name: sha256(path.read_bytes()).hexdigest() for name, path in found.items()}
    unrecorded = {name for name, _ in recorded.items() ^ hashes.items()}
    succeeded, extra = sum(job["state"] == "succeeded" for job in jobs), found.keys() - expected.keys()
    yield Row("Jobs that succeeded", str(succeeded), target=str(JOBS), met=succeeded == JOBS)
    yield Row("Files as in an undisturbed run", f"{same:,}", target=f"{len(expected):,}", met=same == len(expected))
    yield Row("Other files in the target", str(len(extra)), target="0", met=not extra)
    yield Row("Files that differ from their job's record", str(len(unrecorded)), target="0", met=not unrecorded)
