"""The operation `straighten`, which rotates and deskews recognised pages by a matrix, without resampling a scan."""

import math
from statistics import linear_regression, median

import pikepdf
from msgspec.structs import replace
from pikepdf import Matrix, Name, Rectangle

from ....model.document import Blob, Document
from ....model.function import Work
from ...formats.pdf.saving import save_verified
from ...formats.pdf.signatures import unsign
from ...formats.words.page import PageWords, TextLine, iter_words, load_words, nearest_rotation, words_annex
from . import StraightenParams

_VISIBLE_SKEW = 0.4
"""Pages with less skew than this, in degrees, are left as they are."""


def straighten(document: Document, params: StraightenParams, work: Work) -> Document:
    moved_words: dict[str, Blob] = {}
    turned = False
    with pikepdf.open(work.path(document.file)) as pdf:
        for number, page in enumerate(pdf.pages, 1):
            words = load_words(document, number, work)
            if not (words and _has_enough_text(words)):
                continue
            upright = nearest_rotation(words.placement)
            if params.rotate and upright != int(page.obj.get(Name.Rotate, 0)) % 360:
                page.obj.Rotate, turned = upright, True
            # Annotations would not move together with the content that they refer to.
            if params.deskew and not page.obj.get(Name.Annots) and abs(skew := _measure_skew(words)) >= _VISIBLE_SKEW:
                placement = Matrix(*words.placement) @ _deskew_page(page, skew)
                moved_words[words_annex(number)] = work.keep(replace(words, placement=placement.shorthand).encode())
        if not (turned or moved_words):
            return document
        findings = list(unsign(pdf, document.name))
        save_verified(pdf, target := work.scratch / "straight.pdf", document.name)
    document = replace(document, file=work.keep(target)).with_annexes(moved_words)
    return document.with_facts(signed=False).with_findings(*findings)


def _has_enough_text(words: PageWords) -> bool:
    """Returns whether the words show the orientation. A few confident characters can be chance in any orientation."""
    return sum(len(word.text) for word in iter_words(words.blocks) if word.confidence > 0.9) >= 12


def _measure_skew(words: PageWords) -> float:
    """Returns the anticlockwise angle, in degrees, between the text lines and the nearest edge of the page."""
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


def _deskew_page(page: pikepdf.Page, skew: float) -> Matrix:
    """Rotates the content about its centre, shrinks it so that no corner leaves the page, and returns the matrix."""
    box = Rectangle(pikepdf.Array(page.cropbox))
    x, y = (box.llx + box.urx) / 2, (box.lly + box.ury) / 2
    turn = Matrix().translated(-x, -y) @ Matrix().rotated(-skew)
    bounds = turn.transform(box)
    scale = min(box.width / bounds.width, box.height / bounds.height)
    matrix = turn @ Matrix().scaled(scale, scale) @ Matrix().translated(x, y)
    clip = f"{box.llx:f} {box.lly:f} {box.width:f} {box.height:f} re W n"
    page.contents_add(b"q %b cm %b\n" % (matrix.encode(), clip.encode()), prepend=True)
    page.contents_add(b"\nQ")
    return matrix
