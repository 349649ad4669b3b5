"""Picks the repair for a text document's format."""

from lxml import etree

from ....formats.office.flat_xml import parse_flat_xml
from ....formats.office.markup import OFFICE
from ....formats.office.media_types import DOC, ODF
from ..office_file import OfficeFile
from . import doc, docx, odt
from .wordml import main_part


def repair_text_document(file: OfficeFile) -> None:
    if main := main_part(package := file.package):
        docx.repair(package, main)
    elif file.media_type == f"{ODF}.text":
        odt.repair(package)
    elif file.media_type == DOC:
        doc.repair(file)
    elif file.rtf and (content := file.rtf.repaired_content()):
        file.rewrite(content)
    elif file.media_type.endswith("flat-xml") and (root := parse_flat_xml(file.path)) is not None:
        is_odt = root.find(f"{OFFICE}body/{OFFICE}text") is not None
        changed = odt.keep_stored_values(root) if is_odt else docx.keep_stored_values(root)
        if odt.remove_template_name(root) or changed:
            file.rewrite(etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8"))
    if b":template " in package.read("meta.xml"):
        odt.remove_template_name(root := package.xml("meta.xml"))
        package.write("meta.xml", root)
