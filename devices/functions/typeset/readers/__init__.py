"""A reader turns XML into the plain data that a template lays out. Walking XML in Typst would be slower."""

from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from typing import Literal, NamedTuple

from babel import Locale, UnknownLocaleError

from .....model.document import Finding
from .....model.xml import Element
from ....formats.xml_elements import XML_LANG
from .. import TypesetParams
from ..assets import AssetFolder


class Attachment(NamedTuple):
    name: str
    data: bytes
    media_type: str
    description: str
    relationship: Literal["Supplement", "Alternative", "Data", "Source"] = "Supplement"
    factur_x_level: str = ""


@dataclass
class ReaderContext:
    """What a reader is given, and what it finds beside the data."""

    params: TypesetParams
    assets: AssetFolder
    source: bytes = b""
    """The XML that the reader reads, which is the XSLT's output if the template has one."""
    languages: tuple[str, ...] = ()
    """Those that the template speaks, if it lists them."""
    received: bool = False
    """The content is somebody else's, who cannot be asked to correct it, so the reader does its best with errors."""
    language: str = "en"
    """What the content says. The parameter overrules it."""
    findings: list[Finding] = field(default_factory=list[Finding])
    attachments: list[Attachment] = field(default_factory=list[Attachment])

    @property
    def locale(self) -> tuple[str, str | None]:
        """The language and region, as Typst spells them."""
        return parse_locale(self.params.language or self.language) or ("en", None)

    def image(self, reference: str) -> str | None:
        """The asset's name, or None and a finding if it was not sent."""
        name = self.assets.find(reference)
        if name is None:
            self.findings.append(
                Finding("missing-asset", f"The image '{reference}' was not sent; a placeholder stands in for it.")
            )
        return name


def read(reader: str, root: Element, reading: ReaderContext) -> object:
    reading.language = root.get(XML_LANG) or root.get("lang") or "en"
    return import_module(f"{__name__}.{reader}".replace(".article", ".jats.article")).read(root, reading)


@lru_cache(maxsize=64)
def parse_locale(tag: str) -> tuple[str, str | None] | None:
    """None if the tag names no language."""
    tag = tag.strip().lower().replace("-", "_")
    try:
        locale = Locale.parse({"chi_sim": "zh", "chi_tra": "zh_tw"}.get(tag, tag))
    except (ValueError, UnknownLocaleError):
        return None
    region = locale.territory if locale.territory and locale.territory.isalpha() else None
    return locale.language, region or ("TW" if locale.script == "Hant" else None)
