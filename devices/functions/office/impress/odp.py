"""Repairs an OpenDocument presentation or drawing before LibreOffice loads it."""

import re

from lxml import etree

from .....model.document import Finding
from ....formats.office.package import Package
from .slides import notes_hidden

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CLASS = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class"
_FIELDS = ("date", "time", "file-name", "author-name", "author-initials")
_FIELD = re.compile(rf"<text:(?:{'|'.join(_FIELDS)})[ >]".encode())


def repair(package: Package, name: str) -> list[Finding]:
    for part in package.names(r"(content|styles)\.xml"):
        if _FIELD.search(package.read(part)):
            package.write(part, _with_stored_values(package.xml(part)))
    if "content.xml" not in package or b'class="notes"' not in package.read("content.xml"):
        return []
    slides = package.xml("content.xml").iterfind("{*}body/*/{*}page")
    return notes_hidden([number for number, slide in enumerate(slides, 1) if _has_notes(slide)], name)


def _with_stored_values(root: etree.Element) -> etree.Element:
    """A field whose text is only a label, such as `<date>`, is left for LibreOffice to compute."""
    for field in list(root.iter(*(_TEXT + name for name in _FIELDS))):
        if re.match("[^<]", field.text or ""):
            field.tag = f"{_TEXT}span"
            field.attrib.clear()
    return root


def _has_notes(slide: etree.Element) -> bool:
    frames = slide.iterfind(f"{{*}}notes/*[@{_CLASS}='notes']")
    return any(str(text).strip() for frame in frames for each in frame.iter(f"{_TEXT}p") for text in each.itertext())
