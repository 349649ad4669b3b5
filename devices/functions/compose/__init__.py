"""Makes a PDF of whatever needs no office suite: images, HTML, text, tables, e-books, encrypted and damaged PDFs."""

from ....model.function import Function, Operation, Params
from ..inspect import CONVERTED_FACTS, Encoding, Password, survey


class ComposeParams(Params, frozen=True):
    password: Password = ""
    encoding: Encoding = ""


FUNCTION = Function(
    "compose",
    (
        Operation("compose", f"{__name__}.converters:compose", ComposeParams, gives=CONVERTED_FACTS),
        Operation("notice", f"{__name__}.notice:notice", gives=CONVERTED_FACTS),
    ),
    survey=lambda settings: survey("chardet", "factur-x", "pillow", "pikepdf", "typst", "weasyprint"),
    tasks_per_engine=5_000,
)
