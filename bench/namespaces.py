"""Five hosts under faults.

Two controllers, a converter's host, and a scanning host with an OCR host below it, each in a network namespace, on TLS,
PostgreSQL and S3 (moto). A caller keeps sending invoices, office files, mails and scans, and repeats a command whose
answer is lost. Meanwhile the scanning subtree is cut off and healed, the active controller is killed, PostgreSQL is
restarted, and the next controller is frozen and woken. A trigger in the database notes each final state when written,
and each host's firewall counts what it sends to each other host. It needs root, and makes no link or rule outside its
own namespaces.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import httpx
import psycopg

from tests.cluster import OAKGALL, Cluster, eventually
from tests.postgres import Postgres
from tests.s3 import S3
from tests.workbench import CORPUS

from .harness import Row, timed
from .namespace_rack import Rack, run

ROOT = Path(__file__).parents[1]
CONTROLLERS = ["first", "second"]
HOSTS = [*CONTROLLERS, "office", "scanning", "ocr"]
EDGES = [{"scanning", "ocr"}, *({each, child} for each in CONTROLLERS for child in ("office", "scanning"))]
TOPOLOGY = """
extends: default
silence: 5s
hosts:
  main: {{address: "{first}:7400, {second}:7400"}}
  scanning: {{address: "{scanning}:7400"}}
devices:
  converter: {{host: office}}
  scanning: {{host: scanning, devices: {{reading: {{devices: {{ocr: {{host: ocr}}}}}}}}}}
"""
NOTE_ENDINGS = """
CREATE TABLE endings (job bigint);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO endings VALUES (new.id); RETURN new; END';
CREATE TRIGGER noting AFTER UPDATE ON jobs FOR EACH ROW
    WHEN (new.ended IS NOT NULL AND new.ended IS DISTINCT FROM old.ended) EXECUTE FUNCTION note()
"""
DOCUMENTS = [
    ("typeset", "content/01.01a-INVOICE_ubl.xml"),
    ("ocr", "scans/eurotext.tif"),
    ("convert", "documents/pages_12.docx"),
    ("convert", "documents/testEmailWithPNGAtt.eml"),
    ("text", "scans/book_c020.tif"),
    ("render", "documents/pdflatex-outline.pdf"),
]
MOST_JOBS = 300

File = tuple[str, bytes]


class Trial:
    def __init__(self, folder: Path, postgres: Postgres, s3: S3) -> None:
        self.rack = Rack(HOSTS, [postgres.port, s3.port])
        self.database = postgres.new_database()
        env = s3.env | {"OAKGALL_STORAGE": f"s3://{s3.new_bucket()}", "OAKGALL_DATABASE": self.database}
        self.cluster = Cluster(folder, TOPOLOGY.format(**self.rack.addresses), env=env)
        self.http = httpx.Client(headers=self.cluster.http.headers, timeout=5, trust_env=False)
        self.acknowledged = []
        self.enough = threading.Event()

    def start(self, host: str) -> None:
        role = ["up", "--http", "0.0.0.0:8420"] if host in CONTROLLERS else ["join", "--host", host]
        command = ["ip", "netns", "exec", host, OAKGALL, *role, self.cluster.file, "--data", self.cluster.folder / host]
        with (self.cluster.folder / f"{host}.log").open("a") as log:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=self.cluster.env)
        self.cluster.processes[host] = process
        assert process.stdout.readline(), self.cluster.log(host)

    def url(self, controller: str) -> str:
        return f"http://{self.rack.addresses[controller]}:8420"

    def ready(self, controller: str) -> bool | None:
        with suppress(httpx.TransportError):
            return self.http.get(f"{self.url(controller)}/readyz").is_success

    def ask(self, method: str, path: str, **request: Any) -> httpx.Response:
        """As a load balancer and a patient caller would."""

        def attempt() -> httpx.Response | None:
            for controller in CONTROLLERS:
                with suppress(httpx.TransportError):
                    if (answer := self.http.request(method, self.url(controller) + path, **request)).status_code != 503:
                        return answer.raise_for_status()
            return time.sleep(0.2)

        return eventually(attempt)

    def submit(self, flow: str, file: File, **form: str) -> str:
        form |= {"mode": "async", "cache": "refresh", "cmd_id": f"job-{len(self.acknowledged)}"}
        self.acknowledged.append(self.ask("POST", f"/v1/flows/{flow}", files={"file": file}, data=form).json()["id"])
        return self.acknowledged[-1]

    def ended(self, job: str) -> dict[str, Any]:
        def look() -> dict[str, Any] | None:
            found = self.ask("GET", f"/v1/jobs/{job}", params={"wait": 2}).json()
            return found["ended"] and found

        return eventually(look, 300)

    def documents(self) -> list[tuple[str, File]]:
        if CORPUS.is_dir():
            return [(flow, (Path(name).name, (CORPUS / name).read_bytes())) for flow, name in DOCUMENTS]
        made = [
            ("typeset", ("invoice.xml", (ROOT / "devices/formats/templates/shipped/invoice/sample.xml").read_bytes()))
        ]
        for flow in "render", "ocr":
            file = self.ended(self.submit(*made[-1]))["files"][0]
            made.append((flow, (file["name"], self.ask("GET", file["href"]).content)))
        return made

    def keep_sending(self, documents: list[tuple[str, File]]) -> None:
        for flow, file in islice(cycle(documents), MOST_JOBS):
            self.submit(flow, file)
            if self.enough.wait(0.7):
                return

    def state_of(self, path: str) -> str:
        devices = self.ask("GET", "/v1/tree").json()["devices"]
        return next(device["state"] for device in devices if device["path"] == path)

    def flows_again(self) -> None:
        """Until a scan that is sent from now on has been read."""
        sent = len(self.acknowledged)
        eventually(lambda: len(self.acknowledged) >= sent + len(DOCUMENTS))
        for job in self.acknowledged[sent : sent + len(DOCUMENTS)]:
            self.ended(job)

    def intact(self, job: str) -> bool:
        files = (job := self.ended(job))["files"]
        hashes = [hashlib.sha256(self.ask("GET", file["href"]).content).hexdigest() for file in files]
        if job["state"] != "succeeded":
            print(job, file=sys.stderr)
        return job["state"] == "succeeded" and bool(hashes) and hashes == [file["sha256"] for file in files]


def faults(trial: Trial, postgres: Postgres) -> Iterator[Row]:
    trial.flows_again()
    trial.rack.cut(["scanning", "ocr"])
    eventually(lambda: trial.state_of("scanning") == "gone")
    trial.rack.heal()
    healed = timed(lambda: eventually(lambda: trial.state_of("scanning") == "ready"))
    yield Row("A healed subtree is back after", f"{healed:.1f} s")
    trial.flows_again()

    trial.cluster.kill("first")
    seconds = timed(lambda: eventually(lambda: trial.ready("second")))
    yield Row("The standby is ready after a kill", f"{seconds:.1f} s", target="10 s", met=seconds <= 10)
    trial.start("first")
    trial.flows_again()

    postgres.stop()
    postgres.start()
    trial.flows_again()

    active, standby = sorted(CONTROLLERS, key=lambda each: not trial.ready(each))
    trial.cluster.processes[active].send_signal(signal.SIGSTOP)
    seconds = timed(lambda: eventually(lambda: trial.ready(standby)))
    yield Row("The standby is ready after a SIGSTOP", f"{seconds:.1f} s", target="10 s", met=seconds <= 10)
    trial.cluster.processes[active].send_signal(signal.SIGCONT)
    trial.flows_again()


def verdicts(trial: Trial) -> Iterator[Row]:
    jobs = trial.acknowledged
    lost = sum(not trial.intact(job) for job in jobs)
    yield Row(f"Jobs lost, failed or damaged, of {len(jobs)}", str(lost), target="0", met=not lost)
    with psycopg.connect(trial.database) as connection:
        endings = Counter(row[0] for row in connection.execute("SELECT cmd_id FROM endings JOIN jobs ON id = job"))
    assert len(endings) == len(jobs), "the trigger missed endings"
    twice = sum(count > 1 for count in endings.values())
    yield Row("Jobs with two results", str(twice), target="0", met=not twice)
    traffic = trial.rack.traffic()
    used = [edge for edge in EDGES if any(set(pair) == edge for pair in traffic)]
    assert used == EDGES, "the counters missed an edge"
    stray = sum(count for pair, count in traffic.items() if set(pair) not in EDGES)
    yield Row("Bytes between hosts along the tree's edges", f"{sum(traffic.values()) - stray:,}")
    yield Row("Bytes between other pairs of hosts", f"{stray:,}", target="0", met=not stray)


def within_namespaces(folder: Path) -> Iterator[Row]:
    links = json.loads(run("ip", "--json", "address"))
    assert os.getppid() == 1 and not any(link["addr_info"] for link in links), "run `python -m bench namespaces`"
    run("mount", "--types", "tmpfs", "none", "/run")  # Where namespaces get their names.
    run("ip", "link", "set", "dev", "lo", "up")
    with Postgres() as postgres, S3() as s3, ThreadPoolExecutor() as pool:
        trial = Trial(folder, postgres, s3)
        try:
            trial.cluster.command("certificates", trial.cluster.file, check=True)
            for host in "ocr", "first", "scanning", "second", "office":
                trial.start(host)
            with psycopg.connect(trial.database) as connection:
                connection.execute(NOTE_ENDINGS)
            sending = pool.submit(trial.keep_sending, trial.documents())
            yield from faults(trial, postgres)
            trial.enough.set()
            sending.result()
            yield from verdicts(trial)
        finally:
            trial.enough.set()
            trial.cluster.__exit__()


def measure(folder: Path) -> Iterator[Row]:
    alone = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"]
    init = ["sh", "-c", '"$@"; exit', "-"]  # Waits for orphans, and takes every process along when it ends.
    command = [*alone, *init, sys.executable, "-m", __name__, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as trial:
        yield from (Row(*json.loads(line)) for line in trial.stdout)
    assert trial.returncode == 0


if __name__ == "__main__":
    for row in within_namespaces(Path(sys.argv[1])):
        print(json.dumps(astuple(row)), flush=True)
