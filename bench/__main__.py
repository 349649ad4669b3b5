"""`python -m bench [--record] [NAME...]` runs the named benchmarks, or all. `--record` puts them in the docs."""

import argparse
import os
import platform
import re
import subprocess
import tempfile
from datetime import date
from importlib import import_module
from pathlib import Path

import psutil

from .harness import Row

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
NAMES = sorted(path.stem for path in HERE.glob("[a-z]*.py") if re.search(r"^def measure\(", path.read_text(), re.M))


def hardware() -> str:
    model = re.search(r"Model name:\s*(.+)", subprocess.run(["lscpu"], capture_output=True, text=True).stdout)
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {model[1] if model else '?'} ({platform.machine()}), {memory:.0f} GiB"


def line(row: Row) -> str:
    verdict = {True: ": met", False: ": **missed**", None: ""}[row.met]
    ratio = f"{row.ratio:.2f}x" if row.ratio else ""
    return f"| {row.what} | {row.ours} | {row.peer} | {ratio} | {row.target}{verdict} |"


def section(name: str) -> str:
    module = import_module(f"bench.{name}")
    title, _, method = (module.__doc__ or name).strip().partition("\n")
    lines = [f"## {title.rstrip('.')}", "", "| | Oakgall | Peer | Ratio | Target |", "|---|---|---|---|---|"]
    with tempfile.TemporaryDirectory(prefix="oakgall-bench-") as folder:
        for row in module.measure(Path(folder)):
            lines.append(line(row))
            print(lines[-1], flush=True)
    stamp = f"`python -m bench {name}`, {date.today()}, on {hardware()}, Python {platform.python_version()}."
    return "\n".join([*lines, "", method.strip(), "", stamp, "", ""])


def record(name: str, text: str) -> None:
    parts = re.split(r"^(?=## )", PAGE.read_text().rstrip() + "\n\n", flags=re.M)
    place = next((place for place, part in enumerate(parts) if f"`python -m bench {name}`," in part), len(parts))
    parts[place : place + 1] = [text]
    PAGE.write_text("".join(parts).rstrip() + "\n")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--record", action="store_true")
arguments = parser.parse_args()
for each in arguments.names or NAMES:
    measured = section(each)
    if arguments.record:
        record(each, measured)
