# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The XMP properties that PDF/A does not predefine, such as those that identify a Factur-X invoice.

PDF/A allows them only with an extension schema. Schemas are written anew from the properties that the file uses, and
so conform whatever they were.
"""

from dataclasses import dataclass

import pikepdf
from lxml import etree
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
_NOT_EXTENSIONS = ("http://www.aiim.org/pdfa/", "http://ns.adobe.com/", "http://purl.org/dc/", RDF)
_E_INVOICES = ("urn:factur-x:pdfa:", "urn:zugferd:pdfa:", "urn:ferd:pdfa:")
"""How the namespaces of Factur-X, Order-X and each version of ZUGFeRD start."""
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"/></x:xmpmeta><?xpacket end="w"?>""".encode()


@dataclass(frozen=True)
class Extension:
    title: str
    namespace: str
    prefix: str
    properties: dict[str, tuple[str, str]]
    """The description and the value of each."""

    @property
    def invoice_file(self) -> str:
        """The name of the attached XML, if this extension says that the PDF is an e-invoice."""
        return self.properties.get("DocumentFileName", ("", ""))[1] if self.namespace.startswith(_E_INVOICES) else ""


def parse(packet: bytes) -> xml.Element | None:
    try:
        return xml.parse(packet.strip(b"\0"), "The metadata") if packet else None
    except Fault:
        return None


def read_extensions(pdf: pikepdf.Pdf) -> list[Extension]:
    """The properties that the file declares, and those of an e-invoice even if it does not."""
    packet = data_of(pdf.Root.get("/Metadata"))
    if (b"pdfa:" not in packet and EXTENSION.encode() not in packet) or (root := parse(packet)) is None:
        return []
    titles: dict[str, str] = {}
    descriptions: dict[tuple[str, str], str] = {}
    for schema in schemas_in(root):
        namespace = field(schema, SCHEMA, "namespaceURI")
        titles[namespace] = field(schema, SCHEMA, "schema")
        for entry in properties_in(schema):
            descriptions[namespace, field(entry, PROPERTY, "name")] = field(entry, PROPERTY, "description")
    extensions: dict[str, Extension] = {}
    for namespace, prefix, name, value in simple_values(root):
        is_declared = (namespace, name) in descriptions and not namespace.startswith(_NOT_EXTENSIONS)
        if is_declared or namespace.startswith(_E_INVOICES):
            new = Extension(titles.get(namespace) or prefix, namespace, prefix, {})
            extensions.setdefault(namespace, new).properties[name] = descriptions.get((namespace, name)) or name, value
    return list(extensions.values())


def add_extensions(pdf: pikepdf.Pdf, extensions: list[Extension]) -> None:
    if not extensions:
        return
    root = xml.parse(data_of(pdf.Root.get("/Metadata")) or _EMPTY, "The metadata")
    rdf, about = next(root.iter(f"{{{RDF}}}RDF")), {f"{{{RDF}}}about": ""}
    schemas = _list(etree.SubElement(rdf, f"{{{RDF}}}Description", about, PDFA), EXTENSION, "schemas", "Bag")
    for each in extensions:
        values = etree.SubElement(rdf, f"{{{RDF}}}Description", about, {each.prefix: each.namespace})
        schema = _entry(schemas, SCHEMA, schema=each.title, namespaceURI=each.namespace, prefix=each.prefix)
        declared = _list(schema, SCHEMA, "property", "Seq")
        for name, (description, value) in each.properties.items():
            _entry(declared, PROPERTY, name=name, valueType="Text", category="external", description=description)
            etree.SubElement(values, f"{{{each.namespace}}}{name}").text = value
    packet = etree.tostring(root.getroottree(), encoding="utf-8")
    pdf.Root.Metadata = pdf.make_stream(packet, Type=Name.Metadata, Subtype=Name.XML)


def descriptions_in(root: xml.Element) -> list[xml.Element]:
    return [each for rdf in root.iter(f"{{{RDF}}}RDF") for each in rdf.iterfind(f"{{{RDF}}}Description")]


def simple_values(root: xml.Element) -> list[tuple[str, str, str, str]]:
    """The namespace, prefix, name and value of each property of the document that is plain text."""
    found: list[tuple[str, str, str, str]] = []
    for description in descriptions_in(root):
        values = [(description, key, value) for key, value in description.items()]
        values += [(each, str(each.tag), each.text or "") for each in description.iterfind("{*}*") if not len(each)]
        for element, key, value in values:
            name = etree.QName(key)
            prefix = next((prefix for prefix, uri in element.nsmap.items() if uri == name.namespace and prefix), "ext")
            found.append((name.namespace or "", prefix, name.localname, value.strip()))
    return found


def schemas_in(root: xml.Element) -> list[xml.Element]:
    return [each for holder in root.iter(f"{{{EXTENSION}}}schemas") for each in holder.iterfind(f"*/{{{RDF}}}li")]


def properties_in(schema: xml.Element) -> list[xml.Element]:
    return schema.findall(f".//{{{SCHEMA}}}property/*/{{{RDF}}}li")


def fields_of(entry: xml.Element) -> dict[str, str]:
    """The fields of a structure. RDF writes them as elements or attributes, with or without a Description around."""
    holder = next(entry.iterfind(f"{{{RDF}}}Description"), entry)
    found = dict(holder.items()) | {str(each.tag): each.text or "" for each in holder.iterfind("{*}*")}
    return {key: value.strip() for key, value in found.items() if not key.startswith(f"{{{RDF}}}")}


def field(entry: xml.Element, namespace: str, name: str) -> str:
    return fields_of(entry).get(f"{{{namespace}}}{name}", "")


def _list(parent: xml.Element, namespace: str, name: str, kind: str) -> xml.Element:
    return etree.SubElement(etree.SubElement(parent, f"{{{namespace}}}{name}"), f"{{{RDF}}}{kind}")


def _entry(parent: xml.Element, namespace: str, **fields: str) -> xml.Element:
    entry = etree.SubElement(parent, f"{{{RDF}}}li", {f"{{{RDF}}}parseType": "Resource"})
    for name, value in fields.items():
        etree.SubElement(entry, f"{{{namespace}}}{name}").text = value
    return entry
