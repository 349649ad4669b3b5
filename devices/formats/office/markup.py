"""The XML parser, the names and the tree operations that the readers of XML office formats share."""

from typing import Any

from lxml import etree
from lxml.builder import ElementMaker

PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, collect_ids=False)
"""It does not collect IDs, because LibreOffice sometimes gives two elements the same `xml:id`."""

# OpenDocument: its namespaces, in the form in which lxml puts them before a name, and the members of its packages.
OFFICE, TEXT, STYLE, TABLE, DRAW, CHART, PRESENTATION, MANIFEST = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "text", "style", "table", "drawing", "chart", "presentation", "manifest")
)
HREF = "{http://www.w3.org/1999/xlink}href"
ODF_MANIFEST, ODF_CONTENT_AND_STYLES = "META-INF/manifest.xml", r"(content|styles)\.xml"

# Office Open XML.
OOXML_CONTENT_TYPES = "[Content_Types].xml"
RELATIONSHIPS_URI = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def element_maker(uri: str, prefix: str | None = None) -> Any:
    """Returns lxml's factory for the elements of a namespace. Their attributes may be given as integers."""
    typemap: Any = {int: "{1}".format}  # lxml calls this with the element and the value.
    return ElementMaker(namespace=uri, nsmap={prefix: uri}, typemap=typemap)


CONTENT_TYPE = element_maker("http://schemas.openxmlformats.org/package/2006/content-types")


def local_name(element: etree.Element) -> str:
    return str(element.tag).rpartition("}")[2]


def relationship_id(element: etree.Element) -> str:
    return next((value for key, value in element.items() if key.endswith("relationships}id")), "")


def has_ancestor(element: etree.Element, *names: str) -> bool:
    return next(element.iterancestors(*(f"{{*}}{name}" for name in names)), None) is not None


def replace(element: etree.Element, replacements: list[etree.Element]) -> None:
    for each in replacements:
        element.addprevious(each)
    remove(element)


def remove(element: etree.Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)
