"""Reads and writes the XMP properties that PDF/A does not predefine, such as those of a Factur-X invoice.

PDF/A allows such properties only with an extension schema. We always generate the schemas from the properties that
the file uses, so the result conforms even if the original schemas did not.
"""

import copy
import re
from collections.abc import Iterator
from typing import NamedTuple

import pikepdf
from lxml import etree
from lxml.builder import E
from pikepdf import Name

from ....model import xml
from ....model.failure import Fault
from .objects import data_of

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
PDFA = {
    f"pdfa{kind.title()}": f"http://www.aiim.org/pdfa/ns/{kind}{end}"
    for kind, end in (("extension", "/"), ("schema", "#"), ("property", "#"))
}
EXTENSION, SCHEMA, PROPERTY = PDFA.values()
_NOT_EXTENSIONS = re.compile(
    r"$|http://(www\.aiim\.org/pdfa/|purl\.org/dc/elements/|www\.w3\.org/(1999/02|XML)/|www\.npes\.org/pdfx/"
    r"|ns\.adobe\.com/(?!pdfx/))"
)
"""Matches the namespaces that PDF/A predefines, those of PDF/X, and Adobe's own. `pdfx` holds the user's properties."""
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_FACTUR_X = "urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#"
_E_INVOICES = ("urn:factur-x:pdfa:", "urn:zugferd:pdfa:", "urn:ferd:pdfa:")
"""The beginnings of the namespaces of Factur-X, Order-X and each version of ZUGFeRD."""


class XmpProperty(NamedTuple):
    description: str
    element: xml.Element


class XmpExtension(NamedTuple):
    title: str
    namespace: str
    prefix: str
    properties: dict[str, XmpProperty]

    @property
    def invoice_file(self) -> str:
        """The name of the attached XML, if this extension says that the PDF is an e-invoice."""
        name = self.properties.get("DocumentFileName") if self.namespace.startswith(_E_INVOICES) else None
        return (name.element.text or "").strip() if name else ""


def factur_x_extension(file_name: str, level: str) -> XmpExtension:
    """Returns the properties that label a PDF as a Factur-X invoice."""
    properties: dict[str, XmpProperty] = {}
    for name, value, description in (
        ("DocumentType", "INVOICE", "The type of the embedded document"),
        ("DocumentFileName", file_name, "The name of the embedded XML file"),
        ("Version", "1.0", "The version of the Factur-X schema"),
        ("ConformanceLevel", level, "The profile of the embedded XML"),
    ):
        properties[name] = XmpProperty(description, E(f"{{{_FACTUR_X}}}{name}", value))
    return XmpExtension("Factur-X PDFA Extension Schema", _FACTUR_X, "fx", properties)


def parse(packet: bytes) -> xml.Element | None:
    try:
        return xml.parse(packet.strip(b"\0"), "The metadata") if packet else None
    except Fault:
        return None


def read_extensions(pdf: pikepdf.Pdf) -> list[XmpExtension]:
    """Returns the properties that PDF/A does not predefine, whether or not the file declares them."""
    if (root := parse(data_of(pdf.Root.get("/Metadata")))) is None:
        return []
    titles: dict[str, str] = {}
    descriptions: dict[tuple[str, str], str] = {}
    for schema in schemas_in(root):
        namespace = field(schema, SCHEMA, "namespaceURI")
        titles[namespace] = field(schema, SCHEMA, "schema")
        for entry in properties_in(schema):
            descriptions[namespace, field(entry, PROPERTY, "name")] = field(entry, PROPERTY, "description")
    extensions: dict[str, XmpExtension] = {}
    for element in document_properties(root):
        namespace, name = etree.QName(element).namespace or "", etree.QName(element).localname
        if not _NOT_EXTENSIONS.match(namespace):
            prefix = element.prefix or "ext"
            new = XmpExtension(titles.get(namespace) or prefix, namespace, prefix, {})
            found = XmpProperty(descriptions.get((namespace, name)) or name, element)
            extensions.setdefault(namespace, new).properties[name] = found
    return list(extensions.values())


def value_type(element: xml.Element) -> str | None:
    """Returns the schema's name for the type of a text or a list of texts. For a structure, it returns None."""
    if not len(element):
        return "Text" if set(element.keys()) <= {_LANGUAGE, f"{{{RDF}}}resource"} else None
    kind = str(element[0].tag).removeprefix(f"{{{RDF}}}")
    if len(element) > 1 or kind not in ("Bag", "Seq", "Alt") or any(value_type(item) != "Text" for item in element[0]):
        return None
    return "Lang Alt" if kind == "Alt" and all(item.get(_LANGUAGE) for item in element[0]) else f"{kind} Text"


def add_extensions(pdf: pikepdf.Pdf, extensions: list[XmpExtension]) -> None:
    """Adds the properties and their schemas to the PDF's metadata. Properties that are structures are left out."""
    if not extensions:
        return
    packet = data_of(pdf.Root.get("/Metadata"))
    root = xml.parse(packet, "The metadata") if packet else _empty_packet()
    rdf, about = next(root.iter(f"{{{RDF}}}RDF")), {f"{{{RDF}}}about": ""}
    schemas = _add_list(etree.SubElement(rdf, f"{{{RDF}}}Description", about, PDFA), EXTENSION, "schemas", "Bag")
    for each in extensions:
        values = etree.SubElement(rdf, f"{{{RDF}}}Description", about, {each.prefix: each.namespace})
        schema = _add_entry(schemas, SCHEMA, schema=each.title, namespaceURI=each.namespace, prefix=each.prefix)
        declared = _add_list(schema, SCHEMA, "property", "Seq")
        for name, own in each.properties.items():
            if kind := value_type(own.element):
                _add_entry(
                    declared, PROPERTY, name=name, valueType=kind, category="external", description=own.description
                )
                value = etree.SubElement(values, own.element.tag)
                value.text = (own.element.text or own.element.get(f"{{{RDF}}}resource", "")).strip()
                value.extend(map(copy.deepcopy, own.element))
    packet = etree.tostring(root.getroottree(), encoding="utf-8")
    pdf.Root.Metadata = pdf.make_stream(packet, Type=Name.Metadata, Subtype=Name.XML)


def descriptions_in(root: xml.Element) -> list[xml.Element]:
    return [each for rdf in root.iter(f"{{{RDF}}}RDF") for each in rdf.iterfind(f"{{{RDF}}}Description")]


def document_properties(root: xml.Element) -> Iterator[xml.Element]:
    """Yields each property as an element, also where RDF writes it as an attribute."""
    for description in descriptions_in(root):
        for key, value in description.items():
            element = etree.Element(key, nsmap=description.nsmap)
            element.text = value
            yield element
        yield from description.iterfind("{*}*")


def schemas_in(root: xml.Element) -> list[xml.Element]:
    return [each for holder in root.iter(f"{{{EXTENSION}}}schemas") for each in holder.iterfind(f"*/{{{RDF}}}li")]


def properties_in(schema: xml.Element) -> list[xml.Element]:
    return schema.findall(f".//{{{SCHEMA}}}property/*/{{{RDF}}}li")


def fields_of(entry: xml.Element) -> dict[str, str]:
    """Returns a structure's fields. RDF writes them as elements or attributes, with or without a Description."""
    holder = next(entry.iterfind(f"{{{RDF}}}Description"), entry)
    found = dict(holder.items()) | {str(each.tag): each.text or "" for each in holder.iterfind("{*}*")}
    return {key: value.strip() for key, value in found.items() if not key.startswith(f"{{{RDF}}}")}


def field(entry: xml.Element, namespace: str, name: str) -> str:
    return fields_of(entry).get(f"{{{namespace}}}{name}", "")


def _empty_packet() -> xml.Element:
    root = etree.Element("{adobe:ns:meta/}xmpmeta", nsmap={"x": "adobe:ns:meta/"})
    etree.SubElement(root, f"{{{RDF}}}RDF", nsmap={"rdf": RDF})
    root.addprevious(etree.PI("xpacket", 'begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"'))
    root.addnext(etree.PI("xpacket", 'end="w"'))
    return root


def _add_list(parent: xml.Element, namespace: str, name: str, kind: str) -> xml.Element:
    return etree.SubElement(etree.SubElement(parent, f"{{{namespace}}}{name}"), f"{{{RDF}}}{kind}")


def _add_entry(parent: xml.Element, namespace: str, **fields: str) -> xml.Element:
    entry = etree.SubElement(parent, f"{{{RDF}}}li", {f"{{{RDF}}}parseType": "Resource"})
    for name, value in fields.items():
        etree.SubElement(entry, f"{{{namespace}}}{name}").text = value
    return entry
