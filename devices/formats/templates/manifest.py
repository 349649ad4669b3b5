"""Reads template.toml, in which a template declares what it accepts. This must stay quick to import."""

import tomllib
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ....model.failure import Fault
from ....model.template import TemplateView
from ....model.values import convert
from . import SHIPPED

MANIFEST = "template.toml"

Syntax = Literal["xml", "json", "csv"]


class Structure(Struct, frozen=True, forbid_unknown_fields=True):
    """One kind of content that a template accepts."""

    syntax: Syntax = "xml"
    root: str = ""
    """`name` in any namespace, or `{namespace}name`."""
    xsd: str = ""
    xslt: str = ""
    reader: Literal["fields", "tree", "invoice", "article", "catalogue"] = "fields"
    records: str = ""
    """The name of the repeated element or list that holds the records of a mail merge."""
    needs: tuple[str, ...] = ()
    """The fields that each record must have."""

    def __post_init__(self) -> None:
        if self.syntax == "xml" and not self.root:
            raise ValueError("XML content needs a `root`")
        if self.syntax != "xml" and (self.root or self.xsd or self.xslt or self.reader != "fields"):
            raise ValueError("`root`, `xsd`, `xslt` and `reader` are for XML only")
        if self.records and self.reader != "fields":
            raise ValueError("records are read as `fields`")

    def __str__(self) -> str:
        return f"<{self.root}>" if self.root else self.syntax.upper()

    @property
    def has_records(self) -> bool:
        return bool(self.records) or self.syntax == "csv"


class Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    accepts: tuple[Structure, ...]
    description: str = ""
    languages: tuple[str, ...] = ()
    """The languages that the template has words for. If it lists none, it takes any."""

    def __post_init__(self) -> None:
        if not self.accepts:
            raise ValueError("it needs an `[[accepts]]`")

    @property
    def summary(self) -> str:
        return " or ".join(map(str, self.accepts))


def read_manifest(text: str) -> Manifest:
    """Parses a manifest. The message of a `ValueError` uses the file's own terms."""
    try:
        return convert(tomllib.loads(text.removeprefix("\ufeff")), Manifest, "bad-template")
    except Fault as fault:
        raise ValueError(str(fault).removesuffix(".")) from None


def shipped() -> Iterator[TemplateView]:
    for folder in sorted(SHIPPED.iterdir()):
        manifest = read_manifest((folder / MANIFEST).read_text("utf-8"))
        yield TemplateView(folder.name, manifest.description, manifest.summary)
