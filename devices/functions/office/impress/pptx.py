"""Repairs a .pptx file before LibreOffice loads it (ECMA-376, part 1, chapter 19)."""

import re

from lxml import etree

from ....formats.office.markup import element_maker, relationship_id
from ....formats.office.package import Package
from ..office_file import OfficeFile
from .slides import report_notes

_PRESENTATION = "ppt/presentation.xml"
_MAIN = element_maker("http://schemas.openxmlformats.org/presentationml/2006/main", "p")
_CHANGING_FIELD = re.compile(rb'<a:fld [^>]*type="(?!slidenum)')


def repair_pptx(file: OfficeFile) -> None:
    if _PRESENTATION not in (package := file.package):
        return
    presentation, targets = package.xml(_PRESENTATION), package.related(_PRESENTATION)
    keys = map(relationship_id, presentation.iterfind("{*}sldIdLst/{*}sldId"))
    slides = [targets[key] for key in keys if key in targets]
    for part in package.names(r"ppt/(slides|slideLayouts|slideMasters)/[^/]+\.xml"):
        _keep_stored_values(package, part)
    if (first := presentation.get("firstSlideNum", "1")) != "1" and first.isdecimal():
        for number, slide in enumerate(slides, int(first)):
            _write_slide_number(package, slide, number)
    if package.names(r"ppt/comments/modernComment.*"):
        _convert_comments(package, slides)
    if package.names(r"ppt/notesSlides/.*"):
        report_notes(file, [number for number, slide in enumerate(slides, 1) if _has_notes(package, slide)])


def _keep_stored_values(package: Package, part: str) -> None:
    """Turns fields, such as dates, into plain text. One without a stored value is left for LibreOffice to compute."""
    markup = package.read(part)
    # The date in a layout's placeholder is only a sample, and nearly every layout has one.
    samples = 0 if part.startswith("ppt/slides/") else markup.count(b'<p:ph type="dt"')
    if len(_CHANGING_FIELD.findall(markup)) <= samples:
        return
    root = package.xml(part)
    for field in list(root.iter("{*}fld")):
        if field.get("type") != "slidenum" and re.match("[^<]", field.findtext("{*}t") or ""):
            _make_plain(field)
    package.write(part, root)


def _write_slide_number(package: Package, slide: str, number: int) -> None:
    """Writes the slide's number as plain text, because LibreOffice always counts from 1."""
    root = package.xml(slide)
    for field in root.findall(".//{*}fld[@type='slidenum']"):
        for text in field.iter("{*}t"):
            text.text = str(number)
        _make_plain(field)
    package.write(slide, root)


def _make_plain(field: etree.Element) -> None:
    field.tag = str(field.tag).removesuffix("fld") + "r"
    field.attrib.clear()
    etree.strip_elements(field, "{*}pPr")


def _has_notes(package: Package, slide: str) -> bool:
    notes = map(package.xml, package.related(slide, "notesSlide").values())
    shapes = (shape for root in notes for shape in root.iter("{*}sp"))
    bodies = (shape for shape in shapes if shape.find(".//{*}ph[@type='body']") is not None)
    return any((text.text or "").strip() for body in bodies for text in body.iter("{*}t"))


def _convert_comments(package: Package, slides: list[str]) -> None:
    """Converts each comment thread of Microsoft 365 ([MS-PPTX]), which LibreOffice ignores, to a classic comment."""
    people = package.xml("ppt/authors.xml") if "ppt/authors.xml" in package else ()
    names = {person.get("id"): person.get("name", "") for person in people}
    for slide in slides:
        if not (part := next((each for each in package.related(slide).values() if "modernComment" in each), None)):
            continue
        classic = _MAIN.cmLst()
        for number, thread in enumerate(package.xml(part).iterchildren("{*}cm")):
            posts = (thread, *thread.iterfind("{*}replyLst/{*}reply"))
            text = _MAIN.text("\n".join(f"{names.get(post.get('authorId'), '')}: {_text_of(post)}" for post in posts))
            position = _MAIN.pos(x=10, y=10 + 150 * number)
            classic.append(_MAIN.cm(position, text, authorId=0, idx=number + 1, dt=thread.get("created", "")))
        package.write(part, classic)
        package.relate(slide, "comments", part)


def _text_of(post: etree.Element) -> str:
    paragraphs = post.iterfind("{*}txBody/{*}p")
    return "\n".join("".join(text.text or "" for text in paragraph.iter("{*}t")) for paragraph in paragraphs)
