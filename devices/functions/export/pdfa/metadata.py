"""Checks and rewrites XMP metadata (6.6). pikepdf handles the predefined properties, and this file the extensions."""

import re

import pikepdf
from lxml import etree
from pikepdf import Dictionary, Name, Object, String, pdfa

from .....model import xml
from .....model.failure import listed
from ....formats.pdf import xmp
from ....formats.pdf.attachments import attached_names
from ....formats.pdf.objects import data_of, entries
from .editor import Editor

_IDENTIFICATION = "http://www.aiim.org/pdfa/ns/id/"
_ACCESSIBILITY = "http://www.aiim.org/pdfua/ns/id/"
_SIMPLE_TYPES = dict.fromkeys(("Text", "URI", "URL", "ProperName", "AgentName"), "(?s).*") | {
    "Integer": r"[-+]?\d+",
    "Boolean": "True|False",
    "Date": r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)?)?)?)?",
}
_LIST_TYPES = ("Bag Text", "Seq Text", "Alt Text", "Lang Alt")
_INFORMATION_KEYS = {
    f"{{http://purl.org/dc/elements/1.1/}}{name}": key
    for name, key in (("title", "/Title"), ("creator", "/Author"), ("description", "/Subject"))
}
_SCHEMA_FIELDS = {f"{{{xmp.SCHEMA}}}{name}" for name in ("schema", "namespaceURI", "prefix")}
_PROPERTY_FIELDS = {f"{{{xmp.PROPERTY}}}{name}" for name in ("name", "valueType", "category", "description")}
_MEDIA_MANAGEMENT = "{http://ns.adobe.com/xap/1.0/mm/}"
_EVENT = "{http://ns.adobe.com/xap/1.0/sType/ResourceEvent#}"
_EVENT_FIELDS = {f"{_EVENT}{name}" for name in ("action", "instanceID", "parameters", "softwareAgent", "when")}
_REFERENCE_FIELDS = {
    f"{{http://ns.adobe.com/xap/1.0/sType/ResourceRef#}}{name}"
    for name in ("instanceID", "documentID", "versionID", "renditionClass")
}


def declare(editor: Editor, flavour: str, is_redrawn: bool) -> None:
    """Rewrites the metadata with the PDF/A label. `is_redrawn` says that the tags do not match the pages any more."""
    pdf = editor.pdf
    attached = attached_names(pdf)
    extensions = [
        each
        for each in xmp.read_extensions(pdf)
        if each.invoice_file in ("", *attached) and not (is_redrawn and each.namespace == _ACCESSIBILITY)
    ]
    if structures := [
        f"{each.prefix}:{name}"
        for each in extensions
        for name, own in each.properties.items()
        if not xmp.value_type(own.element)
    ]:
        message = f"These XMP properties of '{editor.name}' are structures, and were removed: {listed(structures, 20)}."
        editor.report("metadata-removed", message)
    # pikepdf gets a file with only the metadata, because it would also walk through all the pages.
    with pikepdf.new() as holder:
        holder.trailer.Info = holder.make_indirect(_information(pdf))
        holder.Root.Metadata = holder.make_stream(data_of(pdf.Root.get("/Metadata")))
        pdfa.prepare(holder, flavour, output_intent=None)
        pdf.trailer.Info = pdf.copy_foreign(holder.docinfo)
        pdf.Root.Metadata = pdf.make_stream(holder.Root.Metadata.read_bytes(), Type=Name.Metadata, Subtype=Name.XML)
    xmp.add_extensions(pdf, extensions)


def _information(pdf: pikepdf.Pdf) -> Object:
    """Returns the Info dictionary, completed from the XMP.

    pikepdf drops an XMP title or author that is plain text instead of a list, and then uses those of this dictionary.
    """
    root = xmp.parse(data_of(pdf.Root.get("/Metadata")))
    information = Dictionary()
    for element in xmp.document_properties(root) if root is not None else ():
        if (key := _INFORMATION_KEYS.get(str(element.tag))) and (text := "".join(element.itertext()).strip()):
            information[key] = text
    for key, value in entries(pdf.trailer.get("/Info")):
        if isinstance(value, String) and (bytes(value) or key not in information):
            information[key] = String(bytes(value))
    return information


def claims(packet: bytes, flavour: str) -> bool:
    """Returns whether the metadata claims this PDF/A flavour. Levels A and U include level B."""
    if _IDENTIFICATION.encode() not in packet or (root := xmp.parse(packet)) is None:
        return False
    claim = {
        f"{element.prefix}:{etree.QName(element).localname}": (element.text or "").strip()
        for element in xmp.document_properties(root)
        if etree.QName(element).namespace == _IDENTIFICATION
    }
    return (
        claim.keys() <= {"pdfaid:part", "pdfaid:conformance", "pdfaid:amd", "pdfaid:corr"}
        and claim.get("pdfaid:part") == flavour[0]
        and claim.get("pdfaid:conformance") in ("A", "B", "U")
    )


def is_valid(packet: bytes, flavour: str) -> bool:
    """Returns whether each property is predefined or declared, and has the right type. In doubt, it returns False."""
    if re.search(rb"<\?xpacket[^>]*\s(bytes|encoding)\s*=", packet) or (root := xmp.parse(packet)) is None:
        return False
    if b"\0" in packet or packet.decode(errors="ignore").encode() != packet or (types := _declared_types(root)) is None:
        return False
    for description in xmp.descriptions_in(root):
        for key, value in description.items():
            if _is_of_type(value, types.get(key)):
                del description.attrib[key]
        for element in description.findall("{*}*"):
            declared, found = types.get(str(element.tag)), xmp.value_type(element)
            is_declared = _is_of_type(element.text or "", declared) if found == "Text" else found and found == declared
            if is_declared or element.tag == f"{{{xmp.EXTENSION}}}schemas" or _is_valid_history(element):
                description.remove(element)
    etree.cleanup_namespaces(root)
    with pikepdf.new() as holder:
        holder.Root.Metadata = holder.make_stream(etree.tostring(root.getroottree(), encoding="utf-8"))
        rest = pdfa.prepare(holder, flavour, output_intent=None)
    return not rest.xmp_unreadable and not rest.xmp_dropped


def _is_of_type(text: str, kind: str | None) -> bool:
    return kind in _SIMPLE_TYPES and bool(re.fullmatch(_SIMPLE_TYPES[kind], text))


def _declared_types(root: xml.Element) -> dict[str, str] | None:
    """Returns the type of each property that an extension schema declares, or None if a schema is invalid."""
    prefixes = {(prefix, uri) for element in root.iter("{*}*") for prefix, uri in element.nsmap.items()}
    if any(uri in xmp.PDFA.values() and xmp.PDFA.get(prefix or "") != uri for prefix, uri in prefixes):
        return None
    lists = {f"{{{xmp.EXTENSION}}}schemas": "Bag", f"{{{xmp.SCHEMA}}}property": "Seq"}
    if any(holder.find(f"{{{xmp.RDF}}}{kind}") is None for tag, kind in lists.items() for holder in root.iter(tag)):
        return None
    types: dict[str, str] = {}
    for schema in xmp.schemas_in(root):
        if xmp.fields_of(schema).keys() - {f"{{{xmp.SCHEMA}}}property"} != _SCHEMA_FIELDS:
            return None
        for entry in xmp.properties_in(schema):
            name, kind, category = (xmp.field(entry, xmp.PROPERTY, key) for key in ("name", "valueType", "category"))
            if xmp.fields_of(entry).keys() != _PROPERTY_FIELDS or category not in ("internal", "external"):
                return None
            kind = re.sub(r"(?i)^(open|closed) choice of ", "", kind)
            if kind not in _SIMPLE_TYPES and kind not in _LIST_TYPES:
                return None
            types[f"{{{xmp.field(schema, xmp.SCHEMA, 'namespaceURI')}}}{name}"] = kind
    return types


def _is_valid_history(element: xml.Element) -> bool:
    """Checks DerivedFrom and History, the two common predefined structures. pikepdf does not check structures."""
    if element.tag == f"{_MEDIA_MANAGEMENT}DerivedFrom":
        return bool(fields := xmp.fields_of(element)) and fields.keys() <= _REFERENCE_FIELDS
    if element.tag != f"{_MEDIA_MANAGEMENT}History" or (events := element.find(f"{{{xmp.RDF}}}Seq")) is None:
        return False
    return all(
        fields and fields.keys() <= _EVENT_FIELDS and _is_of_type(fields.get(f"{_EVENT}when", "2000"), "Date")
        for fields in map(xmp.fields_of, events.iterfind("{*}li"))
    )
