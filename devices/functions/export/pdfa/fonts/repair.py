"""Decides what each font needs, and reports the fonts that were substituted."""

from collections.abc import Iterator

from pikepdf import Array, Dictionary, Name, Object, Stream
from pymupdf import mupdf

from ......model.failure import listed
from .....formats.faults import damaged
from .....formats.pdf.objects import dictionary, entries, items, name_of, number
from ..bridge import in_mupdf
from ..editor import Editor
from ..limits import repair_utf8, utf8_name
from . import cmaps
from .loaded import LoadedFont, UnreadableFontError, load
from .program import SYMBOLIC, FontProgram
from .rebuild import FontRebuild, embed_cmap
from .type3 import repair_type3
from .usage import FontUse, descendant, is_composite, stated_widths


def repair_fonts(editor: Editor, uses: list[FontUse]) -> None:
    for use in uses:
        if use.font.get("/Subtype") == Name.Type3:
            repair_type3(editor, use)
            _add_required_entries(editor, use.font)
    substituted, missing = set[str](), set[str]()
    outlined = [use for use in uses if use.font.get("/Subtype") != Name.Type3]
    for name, use, rebuild in _repair_outlined(editor, outlined):
        if rebuild.substitute:
            missing.update(rebuild.missing)
            if not rebuild.substitute.is_faithful and any(text.strip() for text in use.visible):
                substituted.add(name)
    if substituted:
        message = f"'{editor.name}' does not embed these fonts, so others were used: {listed(sorted(substituted), 20)}."
        editor.report("font-substituted", message)
    if missing:
        message = f"'{editor.name}' embeds no font for these characters, and none is installed"
        editor.report("glyph-missing", f"{message}: {listed(sorted(missing), 20, ' ')}")


def _repair_outlined(editor: Editor, uses: list[FontUse]) -> Iterator[tuple[str, FontUse, FontRebuild]]:
    """Yields each font that was rebuilt, with the name that it had."""
    replaced: list[FontUse] = []
    with in_mupdf(editor.pdf, [use.font for use in uses]) as copies:
        for use, copy in zip(uses, copies, strict=True):
            name = utf8_name(name_of(use.font.get("/BaseFont")))[1:] or "(unnamed)"
            try:
                with load(use, copy) as loaded:
                    if rebuild := _repair(editor, loaded):
                        yield name, use, rebuild
            except UnreadableFontError:
                _replace_unreadable(editor, use, name)
                replaced.append(use)
            except mupdf.FzErrorBase:
                raise damaged(editor.name, "PDF", f"its font {name} cannot be read") from None
    if replaced:
        yield from _repair_outlined(editor, replaced)


def _replace_unreadable(editor: Editor, use: FontUse, name: str) -> None:
    """Adds a missing descriptor, which other viewers do without. Any worse font becomes Times, as in MuPDF."""
    inner = descendant(use.font)
    if is_composite(use.font) and entries(inner) and not isinstance(inner.get("/FontDescriptor"), Dictionary):
        editor.set(inner, "/FontDescriptor", Dictionary(Type=Name.FontDescriptor, Flags=SYMBOLIC))
    else:
        editor.drop(use.font, use.font.keys())
        use.font.Subtype, use.font.BaseFont = Name.Type1, Name("/Times-Roman")
    if any(use.visible | use.invisible):
        message = f"The font {name} in '{editor.name}' is damaged, so another was used. Its text may be wrong."
        editor.report("pdf-repaired", message)
        editor.has_unreadable_text = True


def _repair(editor: Editor, loaded: LoadedFont) -> FontRebuild | None:
    """Repairs a font. Returns the rebuild, if the font needed one."""
    font, program = loaded.font, FontProgram(loaded)
    if not program.is_valid():
        rebuild = FontRebuild(editor, loaded)
        rebuild.run()
        return rebuild
    if program.has_wrong_glyph_list():
        editor.drop(descendant(font).FontDescriptor, ["/CIDSet", "/CharSet"])
    if is_composite(font) and not cmaps.has_allowed_cmap(font):
        embed_cmap(editor, loaded, {glyph.code: glyph.cid for glyph in loaded.glyphs})
    _add_required_entries(editor, font, {glyph.cid: glyph.width for glyph in loaded.glyphs})
    return None


def _add_required_entries(editor: Editor, font: Object, used_widths: dict[int, float] | None = None) -> None:
    """Adds the entries that PDF/A requires and viewers do without (6.2.11.2)."""
    inner = descendant(font)
    for each in (font, inner):
        if each.get("/Type") != Name.Font:
            editor.set(each, "/Type", Name.Font)
        if each.get("/Subtype") != Name.Type3 and not isinstance(each.get("/BaseFont"), Name):
            editor.set(each, "/BaseFont", Name.Unnamed)
        repair_utf8(editor, each, "/BaseFont")
    repair_utf8(editor, dictionary(inner.get("/FontDescriptor")), "/FontName")
    if is_composite(font):
        mapping = inner.get("/CIDToGIDMap")
        if inner.Subtype == Name.CIDFontType2 and mapping != Name.Identity and not isinstance(mapping, Stream):
            editor.set(inner, "/CIDToGIDMap", Name.Identity)
        return
    first, last = number(font.get("/FirstChar"), -1), number(font.get("/LastChar"), -1)
    if first < 0 or last < first or len(items(font.get("/Widths"))) != last - first + 1:
        widths, default = stated_widths(font)
        widths |= used_widths or {}
        editor.set(font, "/Widths", Array(widths.get(code, default) for code in range(256)))
        font.FirstChar, font.LastChar = 0, 255
