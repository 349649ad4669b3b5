"""Converts to PDF whatever needs no office suite: images, HTML, text, tables, e-books, e-invoices, and PDFs that are
encrypted or damaged. `converters.py` names the module that converts each media type."""

from pathlib import Path

from ....model.function import Function, Operation, Survey
from ...formats.declarations import CONVERTED_FACTS, ComposeParams, survey
from ...formats.templates import shipped_checksum

_LIBRARIES = ("chardet", "factur-x", "markdown-it-py", "pillow", "pikepdf", "typst", "weasyprint")

FUNCTION = Function(
    "compose",
    (
        Operation("compose", f"{__name__}.converters:compose", ComposeParams, gives=CONVERTED_FACTS),
        Operation("notice", f"{__name__}.notice:notice", gives=CONVERTED_FACTS),
    ),
    survey=lambda settings: Survey(f"{survey(*_LIBRARIES).version}+{shipped_checksum()}"),
    environment=lambda: {"XDG_CONFIG_HOME": str(Path(__file__).parent)},  # See fontconfig/fonts.conf.
    tasks_per_engine=5_000,
)
