"""A reader turns XML into the plain data that a template lays out, because walking XML in Typst would be slower."""

from dataclasses import dataclass, field
from importlib import import_module

from .....model.document import Finding
from .....model.xml import Element
from ....formats.attachment import Attachment
from ....formats.locales import parse_locale
from ....formats.xml_elements import XML_LANG
from .. import TypesetParams
from ..assets import AssetFolder
from ..content.fields import fields_of, tree_of

_GENERIC_READERS = {"fields": fields_of, "tree": tree_of}
_READER_MODULES = {"invoice": "invoice", "article": "jats.article", "catalogue": "catalogue"}
"""Each is imported on first use, because most engines need only one. That of articles takes 45 ms."""


@dataclass
class ReaderContext:
    """What a reader is given, and what it reports in addition to the data."""

    params: TypesetParams
    assets: AssetFolder
    source: bytes = b""
    """The XML that the reader reads. If the template has an XSLT, this is its output."""
    template_languages: tuple[str, ...] = ()
    language: str = "en"
    """The language of the content. The parameter `language` overrides it."""
    findings: list[Finding] = field(default_factory=list[Finding])
    attachments: list[Attachment] = field(default_factory=list[Attachment])

    @property
    def locale(self) -> tuple[str, str | None]:
        """The language and region of the pages."""
        return parse_locale(self.params.language or self.language) or ("en", None)

    def find_image(self, reference: str) -> str | None:
        """Returns the asset's name. If it was not sent, this adds a finding and returns None."""
        name = self.assets.find(reference)
        if name is None:
            message = f"The image '{reference}' was not sent; a placeholder stands in for it."
            self.findings.append(Finding("missing-asset", message))
        return name


def read(reader: str, root: Element, context: ReaderContext) -> object:
    context.language = root.get(XML_LANG) or root.get("lang") or "en"
    if reader in _GENERIC_READERS:
        return _GENERIC_READERS[reader](root)
    return import_module(f"{__name__}.{_READER_MODULES[reader]}").read(root, context)
