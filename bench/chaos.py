"""Chaos.

5,000 `probe` jobs with a file, a `CmdId` and a callback go down three levels, each a process of its own with its own
store, linked by TLS. Meanwhile 200 faults strike at random: SIGKILL or SIGSTOP, of the controller, the logical
device's host, the leaves' host or an engine. A submission that gets no answer is sent again. Afterwards every job is
looked up.
"""

import base64
import random
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import httpx
import msgspec
import psutil

from tests.cluster import Cluster, eventually
from tests.rig import Rig

from .harness import Row

JOBS, FAULTS = 5000, 200


def command(number: int) -> str:
    content = base64.b64encode(b"job %d" % number).decode()
    params = "".join(
        f'<Param name="{name}">{value}</Param>'
        for name, value in (("mode", "async"), ("callback", "erp"), ("sleep", 0.004))
    )
    group = f'<ParamGroup>{params}<File name="{number}.txt">{content}</File></ParamGroup>'
    return f"<Command><CmdName>probe</CmdName><CmdId>{number}</CmdId><Params>{group}</Params></Command>"


def submit(cluster: Cluster, commands: Iterable[str], ids: dict[str, str]) -> None:
    body = f"<Commands>{''.join(commands)}</Commands>"

    def accepted() -> list[dict[str, Any]] | None:
        with suppress(httpx.HTTPError):
            return cluster.http.post("/v1/commands", content=body, timeout=5).raise_for_status().json()

    ids |= {job["id"]: job["cmd_id"] for job in eventually(accepted, 600)}


def kill_and_restart(cluster: Cluster, host: str) -> None:
    cluster.kill(host)
    cluster.up() if host == "main" else cluster.join(host)


def strike(cluster: Cluster, pick: random.Random, victims: list[str]) -> bool:
    """Stop or kill one of the victims, which are hosts or `engine`. False if there was none to strike."""
    name = pick.choice(victims)
    with suppress(psutil.NoSuchProcess):
        hosts = {host: psutil.Process(process.pid) for host, process in cluster.processes.items()}
        engines = [each for host in hosts.values() for each in host.children() if "python" in each.name()]
        if name == "engine" and not engines:
            return False
        victim = pick.choice(engines) if name == "engine" else hosts[name]
        if pick.random() < 0.5:
            victim.send_signal(signal.SIGSTOP)
            time.sleep(pick.uniform(0, 1.5))
            victim.send_signal(signal.SIGCONT)
        elif name == "engine":
            victim.kill()
        else:
            kill_and_restart(cluster, name)
        return True
    return False


def measure(folder: Path) -> Iterator[Row]:
    pick, ids, senders = random.Random(1), {}, []
    with Rig(folder / "rig", apart=True, more="silence: 1s") as rig:
        for first in range(0, JOBS, JOBS // FAULTS):
            commands = map(command, range(first, first + JOBS // FAULTS))
            senders.append(threading.Thread(target=submit, args=[rig, commands, ids]))
            senders[-1].start()
            time.sleep(pick.uniform(0, 0.4))
            eventually(lambda: strike(rig, pick, ["main", "middle", "bottom", "engine"]))
        for sender in senders:
            sender.join()
        jobs = [rig.settled({"id": key}) for key in ids]
        right = sum(
            job["state"] == "succeeded" and sha256(rig.download(job["files"][0])).digest() == expected(job)
            for job in jobs
        )
        with suppress(AssertionError):
            eventually(lambda: len({key for key, _ in rig.receiver.heard}) >= JOBS)
        endings = defaultdict(set)
        for key, body in rig.receiver.heard:
            endings[msgspec.json.decode(body)["id"]].add((key, body))
    doubled = len(ids) - len(set(ids.values())) + sum(len(each) > 1 for each in endings.values())
    yield Row("Jobs that succeeded with the right file", f"{right:,}", target=f"{JOBS:,}", met=right == JOBS)
    yield Row("Jobs made twice or with two results", str(doubled), target="0", met=not doubled)
    yield Row("Jobs called back", f"{len(endings):,}", target=f"{JOBS:,}", met=endings.keys() == ids.keys())
    yield Row(
        "Callbacks with a wrong signature", str(rig.receiver.missigned), target="0", met=not rig.receiver.missigned
    )


def expected(job: dict[str, Any]) -> bytes:
    return sha256(f"job {job['cmd_id']}".encode()).digest()
