"""Repairs Type 3 fonts, whose glyphs are drawing instructions."""

import re

from pikepdf import Dictionary, Name, Stream

from .....formats.pdf.objects import data_of, dictionary, numbers
from ..editor import Editor
from .usage import NOTDEF, FontUse, glyph_names, stated_widths

_WIDTH = re.compile(rb"\s*([-+]?[\d.]*\d\.?)(?=\s[-+\d.\s]+d[01])")


def repair_type3(editor: Editor, use: FontUse) -> None:
    """Gives each code in use a glyph of its stated width. Viewers use the stated width, so no text moves."""
    font = use.font
    names, (widths, _) = glyph_names(font), stated_widths(font)
    scale = abs(next(iter(numbers(font.get("/FontMatrix"))), 0)) or 0.001
    tolerance = min(1, 0.001 / scale)  # A thousandth of the font's size.
    procedures = dictionary(font.get("/CharProcs"))
    replaced: dict[int, tuple[str, bytes]] = {}
    for code in sorted(set(b"".join(use.visible | use.invisible))):
        name, width = names.get(code, NOTDEF), widths.get(code, 0)
        data = data_of(procedures.get(f"/{name}"))
        own = _WIDTH.match(data)
        if name != NOTDEF and own and own[1].count(b".") < 2 and abs(float(own[1]) - width) <= tolerance:
            continue
        drawing = data[own.end() :] if own else b" 0 d0\n" + data
        replaced[code] = f"{'code' if name == NOTDEF else name}.{code}", b"%f%b" % (width, drawing)
    if not replaced:
        return
    procedures = Dictionary({key: glyph for key, glyph in procedures.items() if isinstance(glyph, Stream)})
    for name, data in replaced.values():
        procedures[f"/{name}"] = editor.pdf.make_stream(data)
    renamed = names | {code: name for code, (name, _) in replaced.items()}
    listed = [entry for code, name in sorted(renamed.items()) for entry in (code, Name(f"/{name}"))]
    editor.set(font, "/Encoding", Dictionary(Type=Name.Encoding, Differences=listed))
    font.CharProcs = procedures
    editor.text_changed = True
