"""Typst templates: their format, the shipped ones, and how one is compiled with a job's data.

The function `typeset` uses any template. `compose` uses the shipped `invoice` to print an e-invoice that was received.
"""

import zlib
from pathlib import Path

SHIPPED = Path(__file__).with_name("shipped")
STARTER = Path(__file__).with_name("starter")
"""The template that `oakgall template new` copies by default."""
PRELUDE = Path(__file__).with_name("prelude")
"""The files that every template can import."""


def shipped_checksum() -> str:
    """Returns a checksum for a function's version, so that no result of an older shipped template is reused."""
    checksum = 0
    for file in sorted([*SHIPPED.glob("*/*.*"), *PRELUDE.iterdir()]):
        checksum = zlib.crc32(file.read_bytes(), checksum)
    return f"{checksum:08x}"
