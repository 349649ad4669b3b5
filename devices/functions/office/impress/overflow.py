# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Enlarges the page of a slide whose text runs over its edge.

LibreOffice writes all of a shape that touches the slide, and clips the page. Authors move what they do not want to show
off the slide, so a shape that has no letter on the slide must not appear on the larger page.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pymupdf
from pymupdf import mupdf

from ..loaded_document import LoadedDocument
from ..uno_objects import POINT, shapes_in
from .slides import texts_in

_PAGE_CLIP = re.compile(rb".{0,40}?(q [-\d. ]+ re\s+W\* n)", re.DOTALL)
"""The clipping path with which a page starts. It is repeated after each shape that has a clip of its own."""
_WORD = re.compile(r"\w+")
_MARGIN = 6
_MAX_ENLARGEMENT = 4_000
"""The limit on each side, in points. It keeps a page within the 14,400 that viewers accept."""
_MAX_FONT_SIZE = 120
"""Larger letters are decoration, which designers run off the slide on purpose."""


_Point = tuple[float, float]
_Box = tuple[float, float, float, float]
"""PyMuPDF's own points and rectangles are too slow to make one for each letter."""


@dataclass(frozen=True)
class _Overflow:
    needed: pymupdf.Rect
    letters_on_slide: list[_Point]


def reveal_overflow(loaded: LoadedDocument, slides: Sequence[Any], expected: str) -> str:
    """Enlarges the pages that need it, and returns their text. `slides` has the slide for each page."""
    shown, pdf = loaded.shown_text(), loaded.open_pdf()
    missing = Counter(_WORD.findall(expected.casefold())) - Counter(_WORD.findall(shown.casefold()))
    overflows = _overflows(pdf, range(min(len(pdf), len(slides))), missing) if missing else {}
    if not overflows:
        return shown
    hidden = [text for page, each in overflows.items() for text in _off_slide_texts(slides[page], pdf[page], each)]
    if hidden:
        for text in hidden:
            text.setString("")
        loaded.export()
        overflows = _overflows(pdf := loaded.open_pdf(), overflows, missing)
    if sum(_enlarge(pdf[page], each.needed) for page, each in overflows.items()):
        pdf.save(pdf.name, incremental=True, encryption=mupdf.PDF_ENCRYPT_KEEP, deflate=True, no_new_id=True)
    return loaded.shown_text()


def _overflows(pdf: pymupdf.Document, pages: Iterable[int], missing: Counter[str]) -> dict[int, _Overflow]:
    return {page: overflow for page in pages if (overflow := _overflow(pdf[page], missing))}


def _overflow(page: pymupdf.Page, missing: Counter[str]) -> _Overflow | None:
    slide: _Box = (0, 0, page.rect.width, page.rect.height)
    spans = page.get_texttrace()
    outside: list[_Box] = []
    for span in spans:
        if _covers(slide, span["bbox"]) or span["size"] > _MAX_FONT_SIZE:
            continue
        # Other text may be there too, such as that in the cropped part of a picture.
        text = "".join(chr(code) for code, *_ in span["chars"])
        if missing.keys().isdisjoint(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())):
            continue
        outside += [
            box for code, _, _, box in span["chars"] if chr(code).isalnum() and not _contains(slide, _centre(box))
        ]
    if not outside:
        return None
    lefts, tops, rights, bottoms = zip(*outside, strict=True)
    needed = page.rect | _widened(pymupdf.Rect(min(lefts), min(tops), max(rights), max(bottoms)), _MARGIN)
    letters = (_centre(box) for span in spans for code, _, _, box in span["chars"] if chr(code).strip())
    return _Overflow(
        needed & _widened(page.rect, _MAX_ENLARGEMENT), [each for each in letters if _contains(slide, each)]
    )


def _off_slide_texts(slide: Any, page: pymupdf.Page, overflow: _Overflow) -> Iterator[Any]:
    area: _Box = (0, 0, page.rect.width, page.rect.height)
    for shape in shapes_in(slide):
        frame = shape.BoundRect
        left, top = frame.X / POINT, frame.Y / POINT
        bounds = (left, top, left + frame.Width / POINT, top + frame.Height / POINT)
        if not _covers(area, bounds) and not any(_contains(bounds, letter) for letter in overflow.letters_on_slide):
            yield from (text for text in texts_in(shape) if text.getString())


def _enlarge(page: pymupdf.Page, needed: pymupdf.Rect) -> bool:
    if not (clip := _PAGE_CLIP.match(content := page.read_contents())):
        return False
    box = needed * ~pymupdf.Matrix(page.transformation_matrix)
    area = f"{box.x0:.2f} {box.y0:.2f} {box.width:.2f} {box.height:.2f} re"
    # The new area gets the slide's main colour, so that light text on a dark slide stays readable.
    _, colour = page.get_pixmap(dpi=9, annots=False).color_topusage()
    background = f"/Artifact BMC q {' '.join(f'{each / 255:.3f}' for each in colour)} rg {area} f Q EMC\n"
    pdf: pymupdf.Document = page.parent  # pyright: ignore[reportAssignmentType]
    pdf.update_stream(page.get_contents()[0], background.encode() + content.replace(clip[1], f"q {area} W* n".encode()))
    page.set_mediabox(box)
    return True


def _centre(box: _Box) -> _Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _contains(box: _Box, point: _Point) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def _covers(box: _Box, other: _Box) -> bool:
    return _contains(box, other[:2]) and _contains(box, other[2:])


def _widened(area: pymupdf.Rect, margin: float) -> pymupdf.Rect:
    return pymupdf.Rect(area.x0 - margin, area.y0 - margin, area.x1 + margin, area.y1 + margin)
