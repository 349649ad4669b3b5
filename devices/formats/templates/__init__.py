"""Typst templates: their format, the shipped ones, and how one is compiled with a job's data."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("shipped")
STARTER = Path(__file__).with_name("starter")
"""The template that `oakgall template new` copies by default."""
PRELUDE = Path(__file__).with_name("prelude")
"""The files that every template can import."""
