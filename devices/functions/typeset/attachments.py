"""Embeds files in a PDF. With the XMP that names it, an invoice's XML makes the PDF a Factur-X file."""

import io
from collections.abc import Sequence
from datetime import datetime

import pikepdf
from lxml import etree

from ....model.xml import Element
from .readers import Attachment

_FACTUR_X = "urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def embed(data: bytes, attachments: Sequence[Attachment], date: datetime) -> bytes:
    with pikepdf.open(io.BytesIO(data)) as pdf:
        for attachment in attachments:
            name = attachment.name
            while name in pdf.attachments:
                name = f"_{name}"
            file = pikepdf.AttachedFileSpec(
                pdf,
                attachment.data,
                description=attachment.description or name,
                filename=name,
                mime_type=attachment.media_type,
                creation_date=f"D:{date:%Y%m%d%H%M%S}Z",
                mod_date=f"D:{date:%Y%m%d%H%M%S}Z",
                relationship=pikepdf.Name(f"/{attachment.relationship}"),
            )
            pdf.attachments[name] = file
            if attachment.factur_x_level:
                packet = etree.fromstring(pdf.Root.Metadata.read_bytes())
                next(packet.iter(f"{{{_RDF}}}RDF")).extend(_factur_x(name, attachment.factur_x_level))
                pdf.Root.Metadata.write(etree.tostring(packet.getroottree(), encoding="utf-8"))
        pdf.Root.AF = pikepdf.Array([file.obj for file in pdf.attachments.values()])
        pdf.save(result := io.BytesIO(), deterministic_id=True, fix_metadata_version=False)
    return result.getvalue()


def _factur_x(name: str, level: str) -> list[Element]:
    """The four properties, and the extension schema without which PDF/A allows none of them."""
    properties = {
        "DocumentType": ("INVOICE", "The type of the embedded document"),
        "DocumentFileName": (name, "The name of the embedded XML file"),
        "Version": ("1.0", "The version of the Factur-X schema"),
        "ConformanceLevel": (level, "The profile of the embedded XML"),
    }
    values = "".join(f"<fx:{key}>{value}</fx:{key}>" for key, (value, _) in properties.items())
    declarations = "".join(
        f"""<rdf:li rdf:parseType="Resource">
          <pdfaProperty:name>{key}</pdfaProperty:name>
          <pdfaProperty:valueType>Text</pdfaProperty:valueType>
          <pdfaProperty:category>external</pdfaProperty:category>
          <pdfaProperty:description>{meaning}</pdfaProperty:description>
        </rdf:li>"""
        for key, (_, meaning) in properties.items()
    )
    return list(
        etree.fromstring(f"""<rdf:RDF xmlns:rdf="{_RDF}">
      <rdf:Description rdf:about="" xmlns:fx="{_FACTUR_X}">{values}</rdf:Description>
      <rdf:Description rdf:about="" xmlns:pdfaExtension="http://www.aiim.org/pdfa/ns/extension/"
          xmlns:pdfaSchema="http://www.aiim.org/pdfa/ns/schema#"
          xmlns:pdfaProperty="http://www.aiim.org/pdfa/ns/property#">
        <pdfaExtension:schemas><rdf:Bag><rdf:li rdf:parseType="Resource">
          <pdfaSchema:schema>Factur-X PDFA Extension Schema</pdfaSchema:schema>
          <pdfaSchema:namespaceURI>{_FACTUR_X}</pdfaSchema:namespaceURI>
          <pdfaSchema:prefix>fx</pdfaSchema:prefix>
          <pdfaSchema:property><rdf:Seq>{declarations}</rdf:Seq></pdfaSchema:property>
        </rdf:li></rdf:Bag></pdfaExtension:schemas>
      </rdf:Description>
    </rdf:RDF>""")
    )
