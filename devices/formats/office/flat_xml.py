"""Reads the office formats that are a single XML file: flat OpenDocument, Word 2003 XML and Word's flat package."""

import base64
import zipfile
from pathlib import Path

from lxml import etree

from ..faults import damaged
from .markup import CONTENT_TYPE, OOXML_CONTENT_TYPES, PARSER
from .media_types import OOXML
from .package import new_path

_PACKAGE = "{http://schemas.microsoft.com/office/2006/xmlPackage}"


def parse_flat_xml(path: Path) -> etree.Element | None:
    """Returns None for a file that is not well-formed. LibreOffice then decides whether it can be read."""
    try:
        return etree.parse(path, PARSER).getroot()
    except etree.XMLSyntaxError:
        return None


def as_docx(path: Path, media_type: str, name: str, folder: Path) -> tuple[Path, str]:
    """Converts a "Word XML Document", which LibreOffice would print as XML, to .docx. Other files are unchanged."""
    root = parse_flat_xml(path) if media_type == "application/vnd.ms-office.flat-xml" else None
    if root is None or root.find(f"{_PACKAGE}part[@{_PACKAGE}name='/word/document.xml']") is None:
        return path, media_type
    types = CONTENT_TYPE.Types()
    with zipfile.ZipFile(path := new_path(folder), "w") as package:
        for part in root.iterchildren(f"{_PACKAGE}part"):
            member, content_type = part.get(f"{_PACKAGE}name", ""), part.get(f"{_PACKAGE}contentType", "")
            types.append(CONTENT_TYPE.Override(PartName=member, ContentType=content_type))
            if (markup := part.find(f"{_PACKAGE}xmlData/*")) is not None:
                package.writestr(member.lstrip("/"), etree.tostring(markup, encoding="UTF-8"))
            else:
                package.writestr(member.lstrip("/"), _binary_data(part, name))
        package.writestr(OOXML_CONTENT_TYPES, etree.tostring(types))
    return path, f"{OOXML}.wordprocessingml.document"


def _binary_data(part: etree.Element, name: str) -> bytes:
    try:
        return base64.b64decode(part.findtext(f"{_PACKAGE}binaryData") or "")
    except ValueError:
        raise damaged(name, "Word XML file", "one of its pictures or objects is not valid base64") from None
