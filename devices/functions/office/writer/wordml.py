"""Reads and builds Word's XML. Elements are found by local name, because its three variants differ in namespace."""

from lxml import etree

from ....formats.office.markup import local_name
from ....formats.office.package import Package


def qualified(name: str, like: etree.Element) -> str:
    """Returns the name in the namespace of the element `like`."""
    return str(like.tag).removesuffix(local_name(like)) + name


def attribute(element: etree.Element | None, name: str = "val") -> str:
    return "" if element is None else element.get(qualified(name, element), "")


def is_on(switch: etree.Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")


def has_value_elsewhere(control: etree.Element) -> bool:
    """Returns whether a content control shows its placeholder, and is bound to data that supplies its value."""
    return control.find("{*}sdtPr/{*}dataBinding") is not None and is_on(control.find("{*}sdtPr/{*}showingPlcHdr"))


def new_paragraph(text: str, like: etree.Element) -> etree.Element:
    paragraph = etree.Element(qualified("p", like))
    etree.SubElement(etree.SubElement(paragraph, qualified("r", like)), qualified("t", like)).text = text
    return paragraph


def main_part(package: Package) -> str | None:
    """Returns the member with the body. Word calls it `word/document.xml`, but other programs choose other names."""
    return next((part for part in package.related("", "officeDocument").values() if part.startswith("word/")), None)


def headers_and_notes(package: Package, main: str) -> list[str]:
    return list(dict.fromkeys(package.related(main, "header", "footer", "footnotes", "endnotes").values()))
