"""Text documents that are a single XML file: flat OpenDocument, Word 2003 XML and Word's flat package."""

import base64
import zipfile
from pathlib import Path

from lxml import etree

from ...functions.office.odf_text import OFFICE
from ...functions.office.writer import docx, odt
from ..faults import damaged
from .media_types import OOXML

_PACKAGE = "{http://schemas.microsoft.com/office/2006/xmlPackage}"
_TYPES = "http://schemas.openxmlformats.org/package/2006/content-types"


def parsed(path: Path) -> etree.Element | None:
    """Gives None for a file that is not well-formed. LibreOffice then decides whether it can be read."""
    try:
        return etree.parse(path, etree.XMLParser(resolve_entities=False, huge_tree=True, collect_ids=False)).getroot()
    except etree.XMLSyntaxError:
        return None


def repaired(path: Path) -> bytes | None:
    """Gives None if the file needs no repair."""
    if (root := parsed(path)) is None:
        return None
    is_odt = root.find(f"{OFFICE}body/{OFFICE}text") is not None
    changed = odt.keep_stored_values(root) if is_odt else docx.keep_stored_values(root)
    changed |= odt.forget_template(root)
    return etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8") if changed else None


def as_docx(path: Path, media_type: str, name: str, folder: Path) -> tuple[Path, str]:
    """Turns a "Word XML Document", which LibreOffice would print as XML, into a .docx. Any other file is kept."""
    root = parsed(path) if media_type == "application/vnd.ms-office.flat-xml" else None
    if root is None or root.find(f"{_PACKAGE}part[@{_PACKAGE}name='/word/document.xml']") is None:
        return path, media_type
    types = etree.Element(f"{{{_TYPES}}}Types", nsmap={None: _TYPES})  # pyright: ignore[reportArgumentType]
    with zipfile.ZipFile(path := folder / "packed", "w") as package:
        for part in root.iterchildren(f"{_PACKAGE}part"):
            member, content_type = part.get(f"{_PACKAGE}name", ""), part.get(f"{_PACKAGE}contentType", "")
            etree.SubElement(types, f"{{{_TYPES}}}Override", PartName=member, ContentType=content_type)
            if (markup := part.find(f"{_PACKAGE}xmlData/*")) is not None:
                package.writestr(member.lstrip("/"), etree.tostring(markup, encoding="UTF-8"))
            else:
                package.writestr(member.lstrip("/"), _binary_data(part, name))
        package.writestr("[Content_Types].xml", etree.tostring(types))
    return path, f"{OOXML}.wordprocessingml.document"


def _binary_data(part: etree.Element, name: str) -> bytes:
    try:
        return base64.b64decode(part.findtext(f"{_PACKAGE}binaryData") or "")
    except ValueError:
        raise damaged(name, "Word XML file", "one of its pictures or objects is not valid base64") from None
