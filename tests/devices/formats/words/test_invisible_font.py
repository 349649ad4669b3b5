"""Builds the text layer's font. Run this file to write `invisible.ttf` again."""

import io
from importlib.resources import files
from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from oakgall.devices.formats.words.text_layer import ADVANCE, ASCENT, DESCENT

FONT = Path(str(files("oakgall.devices.formats.words") / "invisible.ttf"))


def build():
    # The glyph is never painted, but it needs an outline because pdfium takes a character's box from it.
    pen = TTGlyphPen(None)
    pen.moveTo((0, -DESCENT))
    for corner in (0, ASCENT), (ADVANCE, ASCENT), (ADVANCE, -DESCENT):
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000)
    builder.updateHead(created=0, modified=0)
    builder.setupGlyphOrder([".notdef", "box"])
    builder.setupCharacterMap({})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "box": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (ADVANCE, 0), "box": (ADVANCE, 0)})
    builder.setupHorizontalHeader(ascent=ASCENT, descent=-DESCENT)
    builder.setupNameTable({"familyName": "Oakgall Invisible", "psName": "OakgallInvisible"}, mac=False)
    builder.setupPost(keepGlyphNames=False)
    builder.save(font := io.BytesIO())
    return font.getvalue()


def test_the_font_has_the_metrics_that_the_layer_assumes():
    assert FONT.read_bytes() == build()


if __name__ == "__main__":
    FONT.write_bytes(build())
