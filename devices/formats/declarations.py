"""The facts, parameters and surveys that several functions declare. It imports no heavy library."""

from importlib.metadata import version
from typing import Annotated

from msgspec import Meta

from ...model.document import Value
from ...model.function import Params, Secret, Survey
from ...model.paper import Landscape, Margins, PageSetup, Paper

PDF = "application/pdf"
PDF_FACTS: dict[str, Value] = {
    "media_type": "application/octet-stream",
    "page_count": 0,
    "pages_without_text": 0,
    "signed": False,
    "route": "",  # The operation that brings the file closer to a plain PDF: office, compose, unpack or none.
}

CONVERTED_FACTS = PDF_FACTS | {"source_type": "", "converter": "", "shows_name": False}
"""`shows_name` says that the input's name appears in the result, so the result cannot be reused for a renamed input."""

Password = Annotated[Secret, Meta(description="Opens encrypted PDFs, office files and zip archives.")]

Encoding = Annotated[
    str, Meta(max_length=40, description="The encoding of texts and mails, such as cp1252 or gbk. Empty detects it.")
]

_PAGE = r"(\d{1,9}|last)"

Pages = Annotated[
    str,
    Meta(
        pattern=rf"^\s*$|^\s*({_PAGE}\s*([-–]\s*({_PAGE}\s*)?)?([,;]\s*|$))+$",
        max_length=10_000,
        description="Pages and ranges, such as 1,4-6,9- or last. Empty means all.",
    ),
]


def survey(*libraries: str) -> Survey:
    return Survey("+".join(f"{library}-{version(library)}" for library in libraries))


class ComposeParams(Params, frozen=True):
    """The operation `browser` takes the same parameters, so that `compose` can be used in its place."""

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
