"""The operation `straighten`: turns and levels the pages that were read. A matrix does it, so no scan is resampled."""

import math
from statistics import linear_regression, median

import pikepdf
from msgspec.structs import replace
from pikepdf import Matrix, Name, Rectangle

from ....model.document import Blob, Document
from ....model.function import Work
from ...formats.pdf.saving import save_verified
from ...formats.pdf.signatures import unsign
from ...formats.words.page import PageWords, TextLine, annex_name, words_of, words_on
from ...formats.words.text_layer import quarter_turns
from . import StraightenParams

_VISIBLE_SKEW = 0.4
"""Degrees."""


def straighten(document: Document, params: StraightenParams, work: Work) -> Document:
    moved: dict[str, Blob] = {}
    turned = False
    with pikepdf.open(work.path(document.file)) as pdf:
        for number, page in enumerate(pdf.pages, 1):
            words = words_on(document, number, work)
            if not (words and _is_enough(words)):
                continue
            upright = 90 * quarter_turns(Matrix(*words.placement))
            if params.rotate and upright != int(page.obj.get(Name.Rotate, 0)) % 360:
                page.obj.Rotate, turned = upright, True
            # Annotations would not move along with what they point at.
            if params.deskew and not page.obj.get(Name.Annots) and abs(skew := _skew(words)) >= _VISIBLE_SKEW:
                placement = Matrix(*words.placement) @ _level(page, skew)
                moved[annex_name(number)] = work.keep(replace(words, placement=placement.shorthand).encode())
        if not (turned or moved):
            return document
        findings = list(unsign(pdf, document.name))
        save_verified(pdf, target := work.scratch / "straight.pdf", document.name)
    document = replace(document, file=work.keep(target)).with_annexes(moved)
    return document.with_facts(signed=False).with_findings(*findings)


def _is_enough(words: PageWords) -> bool:
    """To go by. A few characters that were read well may be chance, whichever way up."""
    return sum(len(word.text) for word in words_of(words.blocks) if word.confidence > 0.9) >= 12


def _skew(words: PageWords) -> float:
    """Degrees anticlockwise by which the lines are off the page's nearest edge."""
    lines = (line for block in words.blocks for line in block if not line.turn and _is_long(line))
    a, b, c, d, _, _ = words.placement
    slope = median([_slope(line) for line in lines] or [0])
    on_page = math.degrees(math.atan2(b + slope * d, a + slope * c))
    return math.remainder(on_page, 90)


def _is_long(line: TextLine) -> bool:
    left, top, right, bottom = line.box
    return len({word.box[0] + word.box[2] for word in line.words}) >= 4 and right - left > 8 * (bottom - top)


def _slope(line: TextLine) -> float:
    boxes = [word.box for word in line.words]
    return linear_regression([(box[0] + box[2]) / 2 for box in boxes], [box[3] for box in boxes]).slope


def _level(page: pikepdf.Page, skew: float) -> Matrix:
    """Turn the content about its middle, and shrink it just enough that no corner leaves the page."""
    box = Rectangle(pikepdf.Array(page.cropbox))
    x, y = (box.llx + box.urx) / 2, (box.lly + box.ury) / 2
    turn = Matrix().translated(-x, -y) @ Matrix().rotated(-skew)
    spread = turn.transform(box)
    scale = min(box.width / spread.width, box.height / spread.height)
    matrix = turn @ Matrix().scaled(scale, scale) @ Matrix().translated(x, y)
    clip = f"{box.llx:f} {box.lly:f} {box.width:f} {box.height:f} re W n"
    page.contents_add(b"q %b cm %b\n" % (matrix.encode(), clip.encode()), prepend=True)
    page.contents_add(b"\nQ")
    return matrix
