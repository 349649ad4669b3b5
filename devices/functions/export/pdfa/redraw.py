# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Replaces a page that cannot be repaired with a picture of it, and puts its words behind that as OCR would."""

import math
import zlib
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import pikepdf
import pymupdf
from pikepdf import Dictionary, Name

from ....formats.pdf.drawing import to_display
from ....formats.words.page import PageWords, TextLine, Word
from ....formats.words.text_layer import TextLayerWriter

_DPI, _MAX_PIXELS = 300, 100e6


def redraw(pdf: pikepdf.Pdf, written: Path, numbers: Iterable[int]) -> None:
    layer = TextLayerWriter(pdf)
    with pymupdf.open(written, filetype="pdf") as source:
        for number in numbers:
            layer.write(pdf.pages[number - 1], _replace_by_picture(pdf, pdf.pages[number - 1], source[number - 1]))
    layer.finish()


def _replace_by_picture(pdf: pikepdf.Pdf, target: pikepdf.Page, source: pymupdf.Page) -> PageWords:
    """Replaces the content of the page, and returns the words in the picture."""
    source.set_rotation(0)
    scale = min(_DPI / 72, math.sqrt(_MAX_PIXELS / source.rect.get_area()))
    zoom = pymupdf.Matrix(scale, scale)
    pixmap = source.get_pixmap(matrix=zoom, annots=False)
    placement = ~(to_display(source) * zoom)
    image = pdf.make_stream(zlib.compress(pixmap.samples_mv), Filter=Name.FlateDecode, BitsPerComponent=8)
    image.Type, image.Subtype, image.ColorSpace = Name.XObject, Name.Image, Name.DeviceRGB
    image.Width, image.Height = pixmap.width, pixmap.height
    matrix = pymupdf.Matrix(pixmap.width, 0, 0, -pixmap.height, 0, pixmap.height) * placement
    for key in {"/Group", "/StructParents"} & target.obj.keys():
        del target.obj[key]
    target.Resources = Dictionary(XObject=Dictionary(Page=image))
    target.Contents = pdf.make_stream(f"q {' '.join(f'{entry:.4f}' for entry in matrix)} cm /Page Do Q".encode())
    return PageWords(pixmap.width, pixmap.height, placement[:], [_lines(source, zoom)], "digital")


def _lines(page: pymupdf.Page, zoom: pymupdf.Matrix) -> list[TextLine]:
    lines = groupby(page.get_text("words"), lambda word: word[5:7])
    return [
        TextLine([Word(word[4], tuple((pymupdf.Rect(word[:4]) * zoom).irect), 1) for word in words])
        for _, words in lines
    ]
