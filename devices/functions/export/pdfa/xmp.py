# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Carries the XMP of extension schemas, such as Factur-X's, past pikepdf, which keeps only the predefined ones.

Schemas are written anew from the properties that they declare and the file uses, and so conform whatever they were.
"""

from dataclasses import dataclass

import pikepdf
from lxml import etree

from .....model import xml
from .....model.failure import Fault

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_PDFA = {
    f"pdfa{kind.title()}": f"http://www.aiim.org/pdfa/ns/{kind}{end}"
    for kind, end in (("extension", "/"), ("schema", "#"), ("property", "#"))
}
_EXTENSION, _SCHEMA, _PROPERTY = _PDFA.values()
_NOT_EXTENSIONS = ("http://www.aiim.org/pdfa/", "http://ns.adobe.com/", "http://purl.org/dc/", _RDF)


@dataclass(frozen=True)
class Extension:
    title: str
    namespace: str
    prefix: str
    properties: dict[str, tuple[str, str]]
    """The description and the value of each."""


def read_extensions(pdf: pikepdf.Pdf) -> list[Extension]:
    try:
        root = xml.parse(pdf.Root.Metadata.read_bytes().strip(b"\0"), "The metadata")
    except (AttributeError, Fault, pikepdf.PdfError):
        return []
    extensions: dict[str, Extension] = {}
    for schema in root.iter(f"{{{_RDF}}}li"):
        title, namespace, prefix = (_value(schema, _SCHEMA, key) for key in ("schema", "namespaceURI", "prefix"))
        if not namespace or not prefix.isidentifier() or namespace.startswith(_NOT_EXTENSIONS):
            continue
        properties = {
            name: (_value(entry, _PROPERTY, "description") or name, value)
            for entry in schema.iterdescendants(f"{{{_RDF}}}li")
            if (name := _value(entry, _PROPERTY, "name")) and (value := _value(root, namespace, name))
        }
        if properties:
            extensions[namespace] = Extension(title or prefix, namespace, prefix, properties)
    return list(extensions.values())


def add_extensions(pdf: pikepdf.Pdf, extensions: list[Extension]) -> None:
    if not extensions:
        return
    root = xml.parse(pdf.Root.Metadata.read_bytes(), "The metadata")
    rdf, about = next(root.iter(f"{{{_RDF}}}RDF")), {f"{{{_RDF}}}about": ""}
    schemas = _list(etree.SubElement(rdf, f"{{{_RDF}}}Description", about, _PDFA), _EXTENSION, "schemas", "Bag")
    for each in extensions:
        values = etree.SubElement(rdf, f"{{{_RDF}}}Description", about, {each.prefix: each.namespace})
        schema = _entry(schemas, _SCHEMA, schema=each.title, namespaceURI=each.namespace, prefix=each.prefix)
        declared = _list(schema, _SCHEMA, "property", "Seq")
        for name, (description, value) in each.properties.items():
            _entry(declared, _PROPERTY, name=name, valueType="Text", category="external", description=description)
            etree.SubElement(values, f"{{{each.namespace}}}{name}").text = value
    pdf.Root.Metadata.write(etree.tostring(root.getroottree(), encoding="utf-8"))


def _value(within: xml.Element, namespace: str, name: str) -> str:
    """RDF writes a simple value as an element or as an attribute."""
    tag = f"{{{namespace}}}{name}"
    values = (element.text if element.tag == tag else element.get(tag) for element in within.iter("{*}*"))
    return next(filter(None, values), "").strip()


def _list(parent: xml.Element, namespace: str, name: str, kind: str) -> xml.Element:
    return etree.SubElement(etree.SubElement(parent, f"{{{namespace}}}{name}"), f"{{{_RDF}}}{kind}")


def _entry(parent: xml.Element, namespace: str, **fields: str) -> xml.Element:
    entry = etree.SubElement(parent, f"{{{_RDF}}}li", {f"{{{_RDF}}}parseType": "Resource"})
    for name, value in fields.items():
        etree.SubElement(entry, f"{{{namespace}}}{name}").text = value
    return entry
