# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Enlarges the page of a slide whose text runs over its edge.

LibreOffice writes all of a shape that is partly on the slide, and clips the page. It leaves out a shape that lies
wholly beside the slide, which is where authors put what they do not want to show.
"""

import re
import unicodedata
from collections import Counter

import pymupdf
from pymupdf import mupdf

from ...inspect.fidelity import text_of

_PAGE_CLIP = re.compile(rb"\A(.{0,40}?q )[-\d. ]+ re\s+W\* n", re.DOTALL)
_WORD = re.compile(r"\w+")
_MARGIN = 6
_FURTHEST = 4_000
"""In points. It keeps a page within the 14,400 that readers accept."""


def reveal_overflow(pdf: pymupdf.Document, expected: str, shown: str) -> str:
    """Returns the text that the pages show afterwards. Pages are only examined if a word is missing."""
    missing = Counter(_WORD.findall(expected.casefold())) - Counter(_WORD.findall(shown.casefold()))
    if not missing or not sum(_enlarge(page, missing) for page in pdf):
        return shown
    pdf.save(pdf.name, incremental=True, encryption=mupdf.PDF_ENCRYPT_KEEP, deflate=True, no_new_id=True)
    return text_of(pdf.pages())


def _enlarge(page: pymupdf.Page, missing: Counter[str]) -> bool:
    slide, needed = page.rect, page.rect
    for span in page.get_texttrace():
        if slide.contains(span["bbox"]):
            continue
        # Other text may lie there too, such as that in the cropped part of a picture.
        text = "".join(chr(code) for code, *_ in span["chars"])
        if missing.keys().isdisjoint(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())):
            continue
        for code, _, _, box in span["chars"]:
            letter = pymupdf.Rect(box)
            if chr(code).isalnum() and not slide.contains((letter.tl + letter.br) / 2):
                needed |= letter + (-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)  # noqa: RUF005
    if needed == slide or not (clip := _PAGE_CLIP.match(content := page.read_contents())):
        return False
    needed &= slide + (-_FURTHEST, -_FURTHEST, _FURTHEST, _FURTHEST)  # noqa: RUF005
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
