"""Makes a PDF of whatever needs no office suite: images, HTML, text, tables, e-books, encrypted and damaged PDFs."""

from typing import Annotated

from msgspec import Meta

from ....model.function import Function, Operation, Params
from ....model.paper import Landscape, Margins, PageSetup, Paper
from ..inspect import CONVERTED_FACTS, Encoding, Password, survey


class ComposeParams(Params, frozen=True):
    """The operation `browser` takes these too, so that `compose` can stand in for it."""

    password: Password = ""
    encoding: Encoding = ""
    paper: Paper = ""
    landscape: Landscape = ""
    margins: Margins = ""
    header: Annotated[
        str, Meta(description="HTML for the top of each page of HTML or Markdown, or the name of an asset that has it.")
    ] = ""
    footer: Annotated[str, Meta(description="The same as 'header', for the bottom of each page.")] = ""
    tags: Annotated[
        bool, Meta(description="Gives HTML accessibility tags and bookmarks. Long tables then take longer to print.")
    ] = False
    wait_for: Annotated[
        str, Meta(description="A JavaScript expression, such as window.ready. HTML is printed once it is true.")
    ] = ""
    script_timeout: Annotated[
        float, Meta(gt=0, le=240, description="The seconds that a page's scripts may take before the page fails.")
    ] = 30

    @property
    def page_setup(self) -> PageSetup:
        return PageSetup.parse(self.paper, self.landscape, self.margins)


FUNCTION = Function(
    "compose",
    (
        Operation("compose", f"{__name__}.converters:compose", ComposeParams, gives=CONVERTED_FACTS),
        Operation("notice", f"{__name__}.notice:notice", gives=CONVERTED_FACTS),
    ),
    survey=lambda settings: survey("chardet", "factur-x", "markdown-it-py", "pillow", "pikepdf", "typst", "weasyprint"),
    tasks_per_engine=5_000,
)
