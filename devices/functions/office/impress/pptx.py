"""Repairs a PowerPoint file of the Office Open XML kind before LibreOffice loads it (ECMA-376, part 1, chapter 19)."""

import re
from collections.abc import Iterator

from lxml import etree

from .....model.document import Finding
from ....formats.office.package import Package
from .slides import notes_hidden

_PRESENTATION = "ppt/presentation.xml"
_MAIN = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_CHANGING_FIELD = re.compile(rb'<a:fld [^>]*type="(?!slidenum)')


def repair(package: Package, name: str) -> list[Finding]:
    if _PRESENTATION not in package:
        return []
    presentation = package.xml(_PRESENTATION)
    slides = list(_slides(package, presentation))
    for part in package.names(r"ppt/(slides|slideLayouts|slideMasters)/[^/]+\.xml"):
        _keep_stored_values(package, part)
    if (first := presentation.get("firstSlideNum", "1")) != "1" and first.isdecimal():
        for number, slide in enumerate(slides, int(first)):
            _write_slide_number(package, slide, number)
    if package.names(r"ppt/comments/modernComment.*"):
        _convert_comments(package, slides)
    has_notes = package.names(r"ppt/notesSlides/.*")
    return notes_hidden([n for n, slide in enumerate(slides, 1) if has_notes and _has_notes(package, slide)], name)


def _slides(package: Package, presentation: etree.Element) -> Iterator[str]:
    targets = {each.id: each.target for each in package.relationships(_PRESENTATION)}
    for slide in presentation.iterfind("{*}sldIdLst/{*}sldId"):
        listed = (targets.get(value, "") for key, value in slide.items() if key.endswith("}id"))
        yield from (target for target in listed if target in package)


def _keep_stored_values(package: Package, part: str) -> None:
    """A field, such as a date, becomes plain text. One without a stored value is left for LibreOffice to compute."""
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
    """LibreOffice always counts from 1."""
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
    for related in package.relationships(slide):
        if related.kind == "notesSlide" and related.target in package:
            shapes = package.xml(related.target).iter("{*}sp")
            bodies = (shape for shape in shapes if shape.find(".//{*}ph[@type='body']") is not None)
            return any((text.text or "").strip() for body in bodies for text in body.iter("{*}t"))
    return False


def _convert_comments(package: Package, slides: list[str]) -> None:
    """LibreOffice ignores the threaded comments of Microsoft 365 [MS-PPTX], so each thread becomes a classic one."""
    people = package.xml("ppt/authors.xml") if "ppt/authors.xml" in package else ()
    names = {person.get("id"): person.get("name", "") for person in people}
    for slide in slides:
        threads = [each for each in package.relationships(slide) if "modernComment" in each.target]
        if not threads or threads[0].target not in package:
            continue
        classic = etree.Element(f"{_MAIN}cmLst")
        for number, thread in enumerate(package.xml(threads[0].target).iterchildren("{*}cm")):
            comment = etree.SubElement(classic, f"{_MAIN}cm", authorId="0", idx=str(number + 1))
            comment.set("dt", thread.get("created", ""))
            etree.SubElement(comment, f"{_MAIN}pos", x="10", y=str(10 + 150 * number))
            posts = (thread, *thread.iterfind("{*}replyLst/{*}reply"))
            lines = (f"{names.get(post.get('authorId'), '')}: {_text_of(post)}" for post in posts)
            etree.SubElement(comment, f"{_MAIN}text").text = "\n".join(lines)
        package.write(threads[0].target, classic)
        package.relate(slide, "comments", threads[0].target)


def _text_of(post: etree.Element) -> str:
    paragraphs = post.iterfind("{*}txBody/{*}p")
    return "\n".join("".join(text.text or "" for text in paragraph.iter("{*}t")) for paragraph in paragraphs)
