"""Makes a PDF of whatever needs no office suite: images, HTML, text, tables, e-books, encrypted and damaged PDFs."""

from ....model.function import Function, Operation
from ....model.function import Params as Params
from ...formats.declarations import CONVERTED_FACTS, ComposeParams, survey
from ...formats.declarations import Encoding as Encoding
from ...formats.declarations import Password as Password

FUNCTION = Function(
    "compose",
    (
        Operation("compose", f"{__name__}.converters:compose", ComposeParams, gives=CONVERTED_FACTS),
        Operation("notice", f"{__name__}.notice:notice", gives=CONVERTED_FACTS),
    ),
    survey=lambda settings: survey("chardet", "factur-x", "markdown-it-py", "pillow", "pikepdf", "typst", "weasyprint"),
    tasks_per_engine=5_000,
)
