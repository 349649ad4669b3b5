"""Word's XML. Its transitional, strict and 2003 forms differ in namespace, so elements are found by local name."""

from collections.abc import Iterator

from lxml import etree

from ....formats.office.package import Package


def name_of(element: etree.Element) -> str:
    return str(element.tag).rpartition("}")[2]


def qualified(name: str, like: etree.Element) -> str:
    """The name in the namespace of the element `like`."""
    return str(like.tag).removesuffix(name_of(like)) + name


def attribute(element: etree.Element | None, name: str = "val") -> str:
    return "" if element is None else element.get(qualified(name, element), "")


def relationship_id(element: etree.Element) -> str:
    return next((str(value) for key, value in element.items() if str(key).endswith("relationships}id")), "")


def is_on(switch: etree.Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")


def has_ancestor(element: etree.Element, *names: str) -> bool:
    return next(element.iterancestors(*(f"{{*}}{name}" for name in names)), None) is not None


def has_value_elsewhere(control: etree.Element) -> bool:
    """A content control that is bound to data, and still shows its placeholder, gets its value from that data."""
    return control.find("{*}sdtPr/{*}dataBinding") is not None and is_on(control.find("{*}sdtPr/{*}showingPlcHdr"))


def remove(element: etree.Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def replace(element: etree.Element, replacements: list[etree.Element]) -> None:
    for each in replacements:
        element.addprevious(each)
    remove(element)


def new_paragraph(text: str, like: etree.Element) -> etree.Element:
    paragraph = etree.Element(qualified("p", like))
    etree.SubElement(etree.SubElement(paragraph, qualified("r", like)), qualified("t", like)).text = text
    return paragraph


def main_part(package: Package) -> str | None:
    """Word calls it `word/document.xml`, but other programs choose other names."""
    return next((part for part in related_parts(package, "", "officeDocument") if part.startswith("word/")), None)


def related_parts(package: Package, part: str, *kinds: str) -> Iterator[str]:
    return (each.target for each in package.relationships(part) if each.kind in kinds and each.target in package)


def headers_and_notes(package: Package, main: str) -> list[str]:
    return list(dict.fromkeys(related_parts(package, main, "header", "footer", "footnotes", "endnotes")))
