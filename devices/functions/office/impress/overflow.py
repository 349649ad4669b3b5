# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Enlarges the page of a slide whose text runs over its edge.

LibreOffice writes all of a shape that touches the slide, and clips the page. Authors park what they do not want to show
beside the slide, so a shape of which no letter is on the slide must not appear on the larger page.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pymupdf
from pymupdf import mupdf

from ..loaded import Loaded
from .slides import shapes_in, texts_in

_PAGE_CLIP = re.compile(rb"\A(.{0,40}?q )[-\d. ]+ re\s+W\* n", re.DOTALL)
_WORD = re.compile(r"\w+")
_POINTS = 72 / 2540
"""For each of LibreOffice's hundredths of a millimetre."""
_MARGIN = 6
_FURTHEST = 4_000
"""In points. It keeps a page within the 14,400 that readers accept."""
_LARGEST_TYPE = 120
"""Larger letters are decoration, which designers run off the slide on purpose."""


def reveal_overflow(loaded: Loaded, slides: Sequence[Any], expected: str) -> str:
    """Takes the slide of each page of the exported PDF, and returns the text that the pages show afterwards."""
    shown, pdf = loaded.shown_text(), loaded.open_pdf()
    missing = Counter(_WORD.findall(expected.casefold())) - Counter(_WORD.findall(shown.casefold()))
    numbers = range(min(len(pdf), len(slides)) if missing else 0)
    overflowing = [number for number in numbers if _needed_area(pdf[number], missing) != pdf[number].rect]
    if not overflowing:
        return shown
    if parked := [text for number in overflowing for text in _parked_texts(slides[number], pdf[number])]:
        for text in parked:
            text.setString("")
        loaded.export()
        pdf = loaded.open_pdf()
    if sum(_enlarge(pdf[number], _needed_area(pdf[number], missing)) for number in overflowing):
        pdf.save(pdf.name, incremental=True, encryption=mupdf.PDF_ENCRYPT_KEEP, deflate=True, no_new_id=True)
        loaded.close_pdf()
    return loaded.shown_text()


def _parked_texts(slide: Any, page: pymupdf.Page) -> Iterator[Any]:
    area = page.rect
    letters = [_centre(box) for span in page.get_texttrace() for code, _, _, box in span["chars"] if chr(code).strip()]
    on_slide = list(filter(area.contains, letters))
    for shape in shapes_in(slide):
        frame = shape.BoundRect
        bounds = pymupdf.Rect(frame.X, frame.Y, frame.X + frame.Width, frame.Y + frame.Height) * _POINTS
        if not area.contains(bounds) and not any(map(bounds.contains, on_slide)):
            yield from (text for text in texts_in(shape) if text.getString())


def _needed_area(page: pymupdf.Page, missing: Counter[str]) -> pymupdf.Rect:
    slide, needed = page.rect, page.rect
    for span in page.get_texttrace():
        if slide.contains(span["bbox"]) or span["size"] > _LARGEST_TYPE:
            continue
        # Other text may lie there too, such as that in the cropped part of a picture.
        text = "".join(chr(code) for code, *_ in span["chars"])
        if missing.keys().isdisjoint(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())):
            continue
        for code, _, _, box in span["chars"]:
            if chr(code).isalnum() and not slide.contains(_centre(box)):
                needed |= _widened(pymupdf.Rect(box), _MARGIN)
    return needed & _widened(slide, _FURTHEST)


def _enlarge(page: pymupdf.Page, needed: pymupdf.Rect) -> bool:
    if needed == page.rect or not (clip := _PAGE_CLIP.match(content := page.read_contents())):
        return False
    box = needed * ~pymupdf.Matrix(page.transformation_matrix)
    area = f"{box.x0:.2f} {box.y0:.2f} {box.width:.2f} {box.height:.2f} re"
    # The new area gets the slide's main colour, so that light text on a dark slide stays readable.
    _, colour = page.get_pixmap(dpi=9, annots=False).color_topusage()
    background = f"/Artifact BMC q {' '.join(f'{each / 255:.3f}' for each in colour)} rg {area} f Q EMC\n"
    pdf: pymupdf.Document = page.parent  # pyright: ignore[reportAssignmentType]
    pdf.update_stream(
        page.get_contents()[0], background.encode() + clip[1] + f"{area} W* n".encode() + content[clip.end() :]
    )
    page.set_mediabox(box)
    return True


def _centre(box: tuple[float, float, float, float]) -> pymupdf.Point:
    return pymupdf.Point((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)


def _widened(area: pymupdf.Rect, margin: float) -> pymupdf.Rect:
    return pymupdf.Rect(area.x0 - margin, area.y0 - margin, area.x1 + margin, area.y1 + margin)
