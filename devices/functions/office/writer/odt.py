"""Replaces the fields of an OpenDocument text with their stored values (OpenDocument 1.3, part 3, chapter 7)."""

import re

from lxml import etree

from ....formats.office.markup import HREF, ODF_CONTENT_AND_STYLES, OFFICE, TABLE, TEXT
from ....formats.office.package import Package

_FIELD_NAMES = (
    r"date|time|file-name|template-name|sender-[\w-]+|author-\w+|(?:initial-)?creator|title|subject|description"
    r"|keywords|user-defined|(?:creation|modification|print)-(?:date|time)|printed-by|editing-\w+"
    r"|(?:paragraph|word|character|table|image|object)-count|(?:bookmark|reference|sequence|note)-ref|sequence"
    r"|database-(?:display|name|row-number)|conditional-text|expression|table-formula|dde-connection"
)
"""Page numbers and chapter names depend on the layout. Variables stay too, since they decide what is hidden."""
_FIELD = re.compile(rf"{re.escape(TEXT)}(?:{_FIELD_NAMES})")
_FIELD_OR_FORMULA = re.compile(rf"<text:(?:{_FIELD_NAMES})[ >]|table:formula=".encode())
_PLAIN_LINK_STYLE = "Index Link"
"""One of LibreOffice's own styles, which leaves the text as it is."""


def repair(package: Package) -> None:
    for part in package.names(ODF_CONTENT_AND_STYLES):
        if _FIELD_OR_FORMULA.search(package.read(part)) and keep_stored_values(root := package.xml(part)):
            package.write(part, root)


def remove_template_name(root: etree.Element) -> bool:
    # Given only the name of a file's template, LibreOffice searches all the folders of the host for it.
    templates = root.findall(f"{OFFICE}meta/{{*}}template")
    for template in templates:
        template.attrib.clear()
    return bool(templates)


def keep_stored_values(root: etree.Element) -> bool:
    """Returns whether anything was changed. A field without a stored value is left for LibreOffice to compute."""
    fields = [each for each in root.iter(f"{TEXT}*") if each.text and _FIELD.fullmatch(str(each.tag))]
    for field in fields:
        bookmark = field.get(f"{TEXT}ref-name") if field.tag == f"{TEXT}bookmark-ref" else None
        field.attrib.clear()
        field.tag = f"{TEXT}a" if bookmark else f"{TEXT}span"
        if bookmark:
            field.attrib.update({HREF: f"#{bookmark}", f"{TEXT}style-name": _PLAIN_LINK_STYLE})
    formulas = root.iterfind(f".//{TABLE}table-cell[@{TABLE}formula]")
    cells = [cell for cell in formulas if "".join(cell.itertext()).strip()]
    for cell in cells:
        del cell.attrib[f"{TABLE}formula"]
    return bool(fields or cells)
