# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Builds a CFF font program from outlines that MuPDF draws."""

from typing import Any

from fontTools import cffLib
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from pymupdf import mupdf

from .usage import NOTDEF

_MAX_WIDTH = 32_000


class _OutlineTracer(mupdf.FzPathWalker2):
    def __init__(self, pen: T2CharStringPen) -> None:
        super().__init__()
        self._pen = pen
        self.use_virtual_moveto()
        self.use_virtual_lineto()
        self.use_virtual_curveto()

    def moveto(self, _: Any, x: float, y: float) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self._pen.moveTo((x, y))

    def lineto(self, _: Any, x: float, y: float) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self._pen.lineTo((x, y))

    def curveto(self, _: Any, *points: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self._pen.curveTo(*zip(points[::2], points[1::2], strict=True))


def charstring(width: float, font: mupdf.FzFont | None = None, gid: int = 0, stretch: float = 1) -> Any:
    """Returns a glyph of this width, with the outline of a glyph in `font`, or with no outline."""
    pen = T2CharStringPen(max(-_MAX_WIDTH, min(width, _MAX_WIDTH)), None)
    if font and (outline := font.fz_outline_glyph(gid, mupdf.fz_scale(1000 * stretch, 1000))).m_internal:
        tracer = _OutlineTracer(pen)
        mupdf.fz_walk_path(outline, tracer, tracer.m_internal)
    return pen.getCharString()


def build(name: str, glyphs: dict[str, Any], collection: tuple[str, str, int] | None = None) -> bytes:
    """Returns a font program. With a collection it is for a composite font, whose glyphs are named like `cid00001`."""
    glyphs = {NOTDEF: charstring(0)} | glyphs
    builder: Any = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCFF(name, {}, glyphs, {})
    table = builder.font["CFF "]
    if collection:
        top = table.cff[0]
        subfont: Any = cffLib.FontDict()
        subfont.Private = top.Private
        top.FDArray, top.FDSelect = cffLib.FDArrayIndex(), cffLib.FDSelect(format=3)
        top.FDArray.append(subfont)
        top.FDSelect.gidArray = [0] * len(glyphs)
        top.ROS, top.CIDCount = collection, int(max(glyphs)[3:]) + 1 if len(glyphs) > 1 else 1
        del top.Private
    return table.compile(builder.font)
