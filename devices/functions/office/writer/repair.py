"""Picks the repair for a text document's format."""

from pathlib import Path

from .....model.document import Document
from ....formats.office import flat_xml
from ....formats.office.media_types import ODF
from ....formats.office.package import Package
from . import doc, docx, odt
from .rtf import RtfFile
from .wordml import main_part


def repair_package(package: Package, document: Document) -> None:
    if main := main_part(package):
        docx.repair(package, main)
    elif document.media_type == f"{ODF}.text":
        odt.repair(package)
    if "meta.xml" in package and b":template " in package.read("meta.xml"):
        odt.forget_template(root := package.xml("meta.xml"))
        package.write("meta.xml", root)


def repaired_file(path: Path, rtf: RtfFile | None, document: Document, folder: Path) -> Path:
    """For the formats that are not zip archives. Gives a repaired copy, or the file itself if it needs no repair."""
    content = None
    if document.media_type == "application/msword":
        return doc.repaired(path, folder)
    if rtf:
        content = rtf.repaired()
    elif document.media_type.endswith("flat-xml"):
        content = flat_xml.repaired(path)
    if content is None:
        return path
    (copy := folder / "repaired").write_bytes(content)
    return copy
