"""Reads and writes docs/performance.md: one table of all figures, and then each benchmark's method."""

import os
import platform
import re
import subprocess
from datetime import date
from pathlib import Path
from typing import NamedTuple

import psutil

from .harness import Row

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
TABLE_HEAD = "| | Oakgall | Peer | Ratio | Target |\n|---|---|---|---|---|\n"
METHODS = "\n## Methods\n\n"


class Entry(NamedTuple):
    """What the page has of one benchmark, as Markdown."""

    rows: str
    method: str


def line(row: Row) -> str:
    verdict = {True: ": met", False: ": **missed**", None: ""}[row.met]
    ratio = f"{row.ratio:.2f}x" if row.ratio else ""
    return f"| {row.what} | {row.ours} | {row.peer} | {ratio} | {row.target}{verdict} |"


def entry(name: str, docstring: str, lines: list[str]) -> Entry:
    title, _, method = docstring.partition(".\n")
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    stamp = f"`python -m bench {name}`, {date.today()}, on {_hardware()}, Python {platform.python_version()}."
    rows = "\n".join([f"| **[{title}](#{anchor})** | | | | |", *lines])
    return Entry(rows, f"### {title}\n\n{method.strip()}\n\n{stamp}")


def read() -> dict[str, Entry]:
    table, _, methods = PAGE.read_text().partition(TABLE_HEAD)[2].partition(METHODS)
    parts = zip(_split(table, "| **["), _split(methods, "### "), strict=True)
    return {re.findall(r"^`python -m bench (\w+)`,", method, re.M)[-1]: Entry(rows, method) for rows, method in parts}


def write(entries: list[Entry]) -> None:
    """The text above the table stays as it is."""
    introduction = PAGE.read_text().partition(TABLE_HEAD)[0]
    table = "".join(f"{each.rows}\n" for each in entries)
    PAGE.write_text(introduction + TABLE_HEAD + table + METHODS + "\n\n".join(each.method for each in entries) + "\n")


def _split(text: str, heading: str) -> list[str]:
    return [part.strip() for part in re.split(f"^(?={re.escape(heading)})", text, flags=re.M) if part.strip()]


def _hardware() -> str:
    model = re.search(r"Model name:\s*(.+)", subprocess.run(["lscpu"], capture_output=True, text=True).stdout)
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {model[1] if model else '?'} ({platform.machine()}), {memory:.0f} GiB"
