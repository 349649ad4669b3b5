"""Parses the parameter `pages`."""

import re

from ...model.failure import Fault
from ...model.limits import Limits


def parse_ranges(pages: str, count: int, what: str, limits: Limits) -> list[range]:
    """Returns the ranges in the order given, counted from 1. A range may end after the last page, but not start."""
    found: list[range] = []
    for start, dash, end in re.findall(r"(\d+)\s*([-–]?)\s*(\d*)", pages.replace("last", str(count))):
        first = int(start)
        last = int(end or count) if dash else first
        if not 1 <= first <= count:
            raise Fault("no-such-page", f"There is no page {first} in {what}.", f"Choose pages from 1 to {count}.")
        if last < first:
            raise Fault("bad-parameter", f"The page range {start}-{end} runs backwards.", f"Write {end}-{start}.")
        found.append(range(first, min(last, count) + 1))
    chosen = sum(map(len, found))  # A page may be named many times.
    limits.enforce("pages", chosen, f"A choice of {chosen:,} pages from {what}")
    return found or [range(1, count + 1)]
