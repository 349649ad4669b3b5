"""Converts to PDF whatever needs no office suite: images, HTML, text, tables, e-books, e-invoices, and PDFs that are
encrypted or damaged. `converters.py` names the module that converts each media type."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....model.function import Function, Operation, Survey
from ...formats.declarations import CONVERTED_FACTS, ComposeParams, survey
from ...formats.templates import shipped_checksum


def _survey(settings: Mapping[str, Any]) -> Survey:
    libraries = survey("chardet", "factur-x", "markdown-it-py", "pillow", "pikepdf", "typst", "weasyprint")
    return Survey(f"{libraries.version}+{shipped_checksum()}")


FUNCTION = Function(
    "compose",
    (
        Operation("compose", f"{__name__}.converters:compose", ComposeParams, gives=CONVERTED_FACTS),
        Operation("notice", f"{__name__}.notice:notice", gives=CONVERTED_FACTS),
    ),
    survey=_survey,
    environment=lambda: {"XDG_CONFIG_HOME": str(Path(__file__).parent)},  # See fontconfig/fonts.conf.
    tasks_per_engine=5_000,
)
