"""Scaling over hosts.

Each job is one `probe` task that sleeps for half a second. It goes from the controller through two levels of
logical devices, on two other hosts with TLS, to leaves of up to ten slots. Every slot is a real engine process, and all
share this machine's cores. Linear is the rate of one slot times the number of slots. The large file is timed from the
controller's store until the job has ended two hosts further down, hashed and written at each of them; memory is the
most that any of the three hosts grew meanwhile. Copies are the bytes that a host wrote, over the size of the PDF.
"""

import os
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pikepdf
import psutil

from tests.cluster import Cluster, eventually, free_port

from .harness import Row, megabytes, timed

SLEEP, ROUNDS = 0.5, 16
FLOWS = {"probe": {"params": {"sleep": {}}, "stages": [{"run": "probe", "with": {"sleep": "$sleep"}}]}}


def address() -> dict[str, str]:
    return {"address": f"127.0.0.1:{free_port()}"}


def wide_tree(slots: int) -> dict[str, Any]:
    wings = {}
    for leaf in range(-(-slots // 10)):
        wing = wings.setdefault(f"wing-{leaf % 2}", {"host": f"wing-{leaf % 2}", "devices": {}})
        rack = wing["devices"].setdefault(f"rack-{leaf // 8}", {"devices": {}})
        rack["devices"][f"leaf-{leaf}"] = {"function": "probe", "slots": min(slots, 10)}
    return {"hosts": {"main": address()}, "devices": wings, "flows": FLOWS}


def run_probes(cluster: Cluster, jobs: int, sleep: float) -> None:
    param = f'<Params><ParamGroup name="input"><Param name="sleep">{sleep}</Param></ParamGroup></Params>'
    commands = f"<Commands>{f'<Command><CmdName>probe</CmdName>{param}</Command>' * jobs}</Commands>"
    answer = cluster.http.post("/v1/commands", content=commands, headers={"Content-Type": "application/xml"})
    assert [job["state"] for job in answer.json()] == ["succeeded"] * jobs


def cpu_seconds(cluster: Cluster, hosts: Iterable[str] = ("main",)) -> float:
    return sum(sum(psutil.Process(cluster.processes[host].pid).cpu_times()[:2]) for host in hosts)


def throughput(folder: Path, slots: int) -> tuple[float, float]:
    """Tasks a second, and the controller's CPU seconds for each."""
    tree = wide_tree(slots)
    with Cluster(folder / f"slots{slots}", str(tree)) as cluster:
        for host in tree["devices"]:
            cluster.join(host)
        cluster.all_ready()
        while sum(len(device["engines"]) for device in cluster.devices().values()) < slots:
            run_probes(cluster, slots, 1)
        run_probes(cluster, slots, SLEEP)
        before, jobs = cpu_seconds(cluster), slots * ROUNDS
        seconds = timed(lambda: run_probes(cluster, jobs, SLEEP))
        return jobs / seconds, (cpu_seconds(cluster) - before) / jobs


def chain(folder: Path) -> Cluster:
    far = {"function": "probe", "slots": 2, "host": "edge"}
    devices = {"eye": {"function": "inspect", "slots": 1}, "wing": {"host": "middle", "devices": {"far": far}}}
    flows = FLOWS | {"pages": [{"run": "inspect"}, {"run": "probe", "per": "1 page"}]}
    return Cluster(
        folder / "chain", str({"hosts": {"main": address(), "middle": address()}, "devices": devices, "flows": flows})
    )


def large_file(cluster: Cluster) -> Iterator[Row]:
    with (file := cluster.folder / "large.bin").open("wb") as stream:
        stream.writelines(os.urandom(10**6) for _ in range(1000))
    cluster.http.post("/v1/tree/wing/drain")
    eventually(lambda: cluster.devices()["wing"]["state"] == "draining")
    with file.open("rb") as stream:
        job = cluster.run("probe", ("large.bin", stream), mode="async")
    file.unlink()
    pids = [process.pid for process in cluster.processes.values()]
    before, growth, began = [megabytes(pid) for pid in pids], 0, time.perf_counter()
    cpu = cpu_seconds(cluster, cluster.processes)
    cluster.http.post("/v1/tree/wing/resume")
    with ThreadPoolExecutor() as pool:
        ending = pool.submit(lambda: (cluster.settled(job)["state"], time.perf_counter()))
        while not ending.done():
            growth = max(growth, *(megabytes(pid) - was for pid, was in zip(pids, before, strict=True)))
            time.sleep(0.05)
    state, ended = ending.result()
    assert state == "succeeded"
    speed = 1000 / (ended - began)
    yield Row("1 GB over two hops with TLS", f"{speed:.0f} MB/s", target="200 MB/s", met=speed >= 200)
    yield Row("CPU that the three hosts spent on it", f"{cpu_seconds(cluster, cluster.processes) - cpu:.1f} s")
    yield Row("Memory that a host grew by", f"{growth:.0f} MB", target="flat: under 100 MB", met=growth < 100)


def fan_out(cluster: Cluster, pages: int = 500) -> Iterator[Row]:
    with pikepdf.new() as pdf:
        for _ in range(pages):
            pdf.add_blank_page()
        pdf.Root.Ballast = pdf.make_stream(os.urandom(50 * 10**6))
        pdf.save(file := cluster.folder / "pages.pdf", compress_streams=False)
    hosts = [psutil.Process(cluster.processes[name].pid) for name in ("middle", "edge")]
    before = [host.io_counters().write_chars for host in hosts]
    job = cluster.run("pages", file)
    assert (job["state"], job["stages"][-1]["tasks"]) == ("succeeded", pages), job
    written = max(host.io_counters().write_chars - was for host, was in zip(hosts, before, strict=True))
    copies = written / file.stat().st_size
    yield Row(
        f"Copies on an edge, of a PDF fanned out to {pages} tasks", f"{copies:.2f}", target="1", met=round(copies) == 1
    )


def measure(folder: Path) -> Iterator[Row]:
    one, _ = throughput(folder, 1)
    yield Row("1 slot", f"{one:.2f} tasks/s")
    for slots in 40, 200:
        rate, cpu = throughput(folder, slots)
        share = rate / (one * slots)
        yield Row(f"{slots} slots", f"{rate:.0f} tasks/s, {share:.0%} of linear", target="90%", met=share >= 0.9)
    yield Row("The controller's CPU for a job of one task, at 200 slots", f"{cpu * 1e6:.0f} µs")
    yield Row("Slots that would take half of the controller's core, with tasks of one second", f"{0.5 / cpu:,.0f}")
    with chain(folder) as cluster:
        cluster.join("middle")
        cluster.join("edge")
        cluster.all_ready()
        cluster.run("probe", ("warm.bin", b"warm"))
        yield from large_file(cluster)
        yield from fan_out(cluster)
