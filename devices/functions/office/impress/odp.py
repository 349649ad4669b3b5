"""Repairs an OpenDocument presentation or drawing before LibreOffice loads it."""

import re

from lxml import etree

from ....formats.office.markup import ODF_CONTENT_AND_STYLES, PRESENTATION, TEXT
from ....formats.office.media_types import ODF
from ..office_file import OfficeFile
from .slides import report_notes

_FIELDS = ("date", "time", "file-name", "author-name", "author-initials")
_FIELD = re.compile(rf"<text:(?:{'|'.join(_FIELDS)})[ >]".encode())


def repair_odp(file: OfficeFile) -> None:
    if file.media_type not in (f"{ODF}.presentation", f"{ODF}.graphics"):
        return
    for part in (package := file.package).names(ODF_CONTENT_AND_STYLES):
        if _FIELD.search(package.read(part)):
            package.write(part, _with_stored_values(package.xml(part)))
    if b'class="notes"' in package.read("content.xml"):
        slides = package.xml("content.xml").iterfind("{*}body/*/{*}page")
        report_notes(file, [number for number, slide in enumerate(slides, 1) if _has_notes(slide)])


def _with_stored_values(root: etree.Element) -> etree.Element:
    """Turns fields into plain text. One whose text is only a label, such as `<date>`, is left to LibreOffice."""
    for field in list(root.iter(*(TEXT + name for name in _FIELDS))):
        if re.match("[^<]", field.text or ""):
            field.tag = f"{TEXT}span"
            field.attrib.clear()
    return root


def _has_notes(slide: etree.Element) -> bool:
    frames = slide.iterfind(f"{{*}}notes/*[@{PRESENTATION}class='notes']")
    return any(str(text).strip() for frame in frames for each in frame.iter(f"{TEXT}p") for text in each.itertext())
