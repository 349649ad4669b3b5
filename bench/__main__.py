"""`python -m bench [--record] [NAME...]` runs the named benchmarks, or all. `--record` puts them in the docs."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from . import page

NAMES = [
    *("ocr", "typeset", "convert", "html", "scheduler"),  # Beside peers.
    *("sweep", "doors", "cluster", "renditions", "queue_table", "console"),
    *("ocr_scale", "typeset_growth", "convert_memory", "scaling", "stalls"),
    *("simulation", "chaos", "chaos_delivery", "namespaces"),  # Under faults.
]


def run(name: str) -> page.Entry:
    module = import_module(f"bench.{name}")
    lines = []
    with tempfile.TemporaryDirectory(prefix="oakgall-bench-") as folder:
        for row in module.measure(Path(folder)):
            lines.append(page.line(row))
            print(lines[-1], flush=True)
    return page.entry(name, module.__doc__, lines)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--record", action="store_true")
arguments = parser.parse_args()
for each in arguments.names or NAMES:
    measured = run(each)
    if arguments.record:
        entries = page.read() | {each: measured}
        page.write([entries[name] for name in NAMES if name in entries])
