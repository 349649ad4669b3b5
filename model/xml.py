"""The one way XML is read: no entity, DTD or file is ever loaded, and named characters such as `&mdash;` work."""

from functools import cache
from html.entities import html5

from lxml import etree

from .failure import Fault

Element = etree._Element  # pyright: ignore[reportPrivateUsage]

_PREDEFINED = {"amp;", "lt;", "gt;", "quot;", "apos;"}


@cache
def _named_characters() -> str:
    def escaped(text: str) -> str:
        return "".join(f"&#38;#{ord(character)};" for character in text)

    names = (name for name in html5 if name.endswith(";") and name not in _PREDEFINED)
    return "".join(f'<!ENTITY {name[:-1]} "{escaped(html5[name])}">' for name in names)


def parse(data: bytes, what: str) -> Element:
    """The root of an XML document, or a `Fault` that says where `what` is broken."""
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, huge_tree=True, remove_comments=True)
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise Fault("malformed-xml", f"{what} is not well-formed XML: {error.msg}.", "Mend the XML.") from None
