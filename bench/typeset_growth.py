"""Typesetting at size.

Over HTTP on the default topology, cache off. The catalogues go one at a time. Memory is that of the controller and its
engines together, after the first 2,000 of 10,000 different one-page invoices and after the last.
"""

import json
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tests.cluster import Cluster

from .harness import Row, megabytes, timed
from .typeset_jobs import contents, load, peers

LETTER = {"sender": "Example B.V.", "subject": "Your account", "body": "Dear {{name}}, you owe {{amount}}. " * 12}


def measure(folder: Path) -> Iterator[Row]:
    with Cluster(folder) as cluster:
        clients, controller = [load.oakgall(cluster) for _ in range(peers.CLIENTS)], cluster.processes["main"].pid
        sizes = []
        for seeds in range(2_000), range(2_000, 10_000):
            load.rate(clients, (load.form(contents.invoice(seed, 3), {}) for seed in seeds))
            sizes.append(megabytes(controller, with_children=True))
        early, late = sizes
        yield Row(
            "Memory over 10,000 jobs", f"{early:.0f} MB, then {late:.0f} MB", "", None, "+10%", late < 1.1 * early
        )

        def catalogue(sections: int, seeds: range) -> float:
            bodies = [load.form(contents.catalogue(seed, sections), contents.pictures()) for seed in seeds]
            press = load.oakgall(cluster)
            return statistics.median(timed(partial(press, body)) for body in bodies)

        small, large = catalogue(10, range(7)), catalogue(100, range(7, 10))
        times = f"{small:.2f} s and {large:.2f} s: {large / small:.1f} times as long"
        yield Row("Catalogues of 100 and 1,000 pages", times, "", None, "12 times", large <= 12 * small)

        table = "name,city,amount\n" + "".join(f"Reader {n},Town {n % 97},{n}.50\n" for n in range(10_000))
        for merge, title in ("true", "in one PDF"), ("false", "as a zip of 10,000 PDFs"):
            body = load.form(table.encode(), {}, "readers.csv", merge=merge, fields=json.dumps(LETTER))
            yield Row(f"10,000 letters {title}", f"{timed(partial(load.oakgall(cluster), body)):.1f} s")
