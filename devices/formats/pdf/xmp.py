# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The XMP properties that PDF/A does not predefine, such as those that identify a Factur-X invoice.

PDF/A allows them only with an extension schema. Schemas are written anew from the properties that the file uses, and
so conform whatever they were.
"""

import copy
import re
from collections.abc import Iterator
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
_NOT_EXTENSIONS = re.compile(
    r"$|http://(www\.aiim\.org/pdfa/|purl\.org/dc/elements/|www\.w3\.org/(1999/02|XML)/|www\.npes\.org/pdfx/"
    r"|ns\.adobe\.com/(?!pdfx/))"
)
"""What PDF/A predefines, a claim to be PDF/X, and the working notes of Adobe's programs. `pdfx` has the user's own."""
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_E_INVOICES = ("urn:factur-x:pdfa:", "urn:zugferd:pdfa:", "urn:ferd:pdfa:")
"""How the namespaces of Factur-X, Order-X and each version of ZUGFeRD start."""
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"/></x:xmpmeta><?xpacket end="w"?>""".encode()


@dataclass(frozen=True)
class Property:
    description: str
    element: xml.Element


@dataclass(frozen=True)
class Extension:
    title: str
    namespace: str
    prefix: str
    properties: dict[str, Property]

    @property
    def invoice_file(self) -> str:
        """The name of the attached XML, if this extension says that the PDF is an e-invoice."""
        name = self.properties.get("DocumentFileName") if self.namespace.startswith(_E_INVOICES) else None
        return (name.element.text or "").strip() if name else ""


def parse(packet: bytes) -> xml.Element | None:
    try:
        return xml.parse(packet.strip(b"\0"), "The metadata") if packet else None
    except Fault:
        return None


def read_extensions(pdf: pikepdf.Pdf) -> list[Extension]:
    """The properties that PDF/A does not predefine, whether or not the file declares them."""
    if (root := parse(data_of(pdf.Root.get("/Metadata")))) is None:
        return []
    titles: dict[str, str] = {}
    descriptions: dict[tuple[str, str], str] = {}
    for schema in schemas_in(root):
        namespace = field(schema, SCHEMA, "namespaceURI")
        titles[namespace] = field(schema, SCHEMA, "schema")
        for entry in properties_in(schema):
            descriptions[namespace, field(entry, PROPERTY, "name")] = field(entry, PROPERTY, "description")
    extensions: dict[str, Extension] = {}
    for element in document_properties(root):
        namespace, name = etree.QName(element).namespace or "", etree.QName(element).localname
        if not _NOT_EXTENSIONS.match(namespace):
            prefix = element.prefix or "ext"
            new = Extension(titles.get(namespace) or prefix, namespace, prefix, {})
            found = Property(descriptions.get((namespace, name)) or name, element)
            extensions.setdefault(namespace, new).properties[name] = found
    return list(extensions.values())


def value_type(element: xml.Element) -> str | None:
    """The type of a property that is text or a list of texts, as an extension schema names it. A structure has none."""
    if not len(element):
        return "Text" if set(element.keys()) <= {_LANGUAGE, f"{{{RDF}}}resource"} else None
    kind = str(element[0].tag).removeprefix(f"{{{RDF}}}")
    if len(element) > 1 or kind not in ("Bag", "Seq", "Alt") or any(value_type(item) != "Text" for item in element[0]):
        return None
    return "Lang Alt" if kind == "Alt" and all(item.get(_LANGUAGE) for item in element[0]) else f"{kind} Text"


def add_extensions(pdf: pikepdf.Pdf, extensions: list[Extension]) -> None:
    """Leaves out the properties that are structures."""
    if not extensions:
        return
    root = xml.parse(data_of(pdf.Root.get("/Metadata")) or _EMPTY, "The metadata")
    rdf, about = next(root.iter(f"{{{RDF}}}RDF")), {f"{{{RDF}}}about": ""}
    schemas = _list(etree.SubElement(rdf, f"{{{RDF}}}Description", about, PDFA), EXTENSION, "schemas", "Bag")
    for each in extensions:
        values = etree.SubElement(rdf, f"{{{RDF}}}Description", about, {each.prefix: each.namespace})
        schema = _entry(schemas, SCHEMA, schema=each.title, namespaceURI=each.namespace, prefix=each.prefix)
        declared = _list(schema, SCHEMA, "property", "Seq")
        for name, own in each.properties.items():
            if kind := value_type(own.element):
                _entry(declared, PROPERTY, name=name, valueType=kind, category="external", description=own.description)
                value = etree.SubElement(values, own.element.tag)
                value.text = (own.element.text or own.element.get(f"{{{RDF}}}resource", "")).strip()
                value.extend(map(copy.deepcopy, own.element))
    packet = etree.tostring(root.getroottree(), encoding="utf-8")
    pdf.Root.Metadata = pdf.make_stream(packet, Type=Name.Metadata, Subtype=Name.XML)


def descriptions_in(root: xml.Element) -> list[xml.Element]:
    return [each for rdf in root.iter(f"{{{RDF}}}RDF") for each in rdf.iterfind(f"{{{RDF}}}Description")]


def document_properties(root: xml.Element) -> Iterator[xml.Element]:
    """Each property as an element, although RDF may also write it as an attribute."""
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
