# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Converts EPUB and XPS with MuPDF."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pymupdf
from pymupdf import mupdf

from ....model.document import Document, Finding
from ....model.failure import Fault, listed
from ....model.function import Work
from ....model.limits import Limits
from ...formats.declarations import ComposeParams
from ...formats.faults import BROKEN_ZIP, damaged
from ...formats.media_types import EPUB
from ...formats.text_check import text_of
from .conversion import Conversion

_Glyph = tuple[str, int]
"""The name of a font, and the number of a glyph in it."""
_NAME_LENGTH = 24
"""MuPDF cuts the name of a font to this length."""
_DRM_FILES = {"META-INF/rights.xml", "META-INF/license.lcpl", "META-INF/sinf.xml"}
"""The files that show the DRM of Adobe, Readium and Apple."""
_STYLE = """
    pre { white-space: pre-wrap !important }
    body { overflow-wrap: break-word }
    msup > * + *, msubsup > * + * + * { vertical-align: super !important; font-size: 75% }
    msub > * + *, msubsup > * + * { vertical-align: sub; font-size: 75% }
    annotation-xml { display: none }
"""
"""Long lines wrap, because a page cannot be scrolled. MuPDF has no MathML, but CSS can raise and lower its scripts."""
_STACKED_MATH = re.compile(rb"<(?:\w+:)?m(?:frac|sqrt|root|table|under|over|underover)\b")
_NO_CHAPTER = re.compile(r'ERROR: cannot \w+ chapter\s"(.*?)"', re.DOTALL)
"""What MuPDF prints in place of a chapter that it cannot read."""
_NO_IMAGE = re.compile(r"cannot load image src='(?!data:)(.*)'")
"""MuPDF's warning about an image that it cannot read."""
_MARGIN = 24
_MAX_PAGE_WIDTH = 14_400
"""The width, in points, of the widest page that PDF viewers accept."""


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    path = work.path(document.file)
    kind = "epub" if document.media_type == EPUB else "xps"
    try:
        findings = list(_check_package(path, document.name, work.limits))
        pymupdf.TOOLS.reset_mupdf_warnings()
        with pymupdf.open(path, filetype=kind) as book:
            book.apply_css(_STYLE)
            work.limits.enforce("pages", book.page_count, f"'{document.name}' with {book.page_count:,} pages")
            texts = [text_of([page]) for page in book]
            findings += _check_parts(texts, pymupdf.TOOLS.mupdf_warnings(), document.name)
            _save_as_pdf(book, texts, target)
            return Conversion("".join(texts), findings)
    except (*BROKEN_ZIP, mupdf.FzErrorBase) as error:
        raise damaged(document.name, f"{kind.upper()} file", str(error).replace(str(path), document.name)) from None


def _check_package(path: Path, name: str, limits: Limits) -> Iterator[Finding]:
    with zipfile.ZipFile(path) as package:
        size = sum(member.file_size for member in package.infolist())
        limits.enforce("unpacked_bytes", size, f"The content of '{name}'")
        if _DRM_FILES & set(package.namelist()):
            raise Fault("unsupported-type", f"'{name}' is an e-book under DRM.", "Send an open copy.")
        chapters = (member for member in package.namelist() if member.endswith("html"))
        if any(_STACKED_MATH.search(package.read(chapter)) for chapter in chapters):
            message = f"The equations of '{name}' are set in one line, without fraction bars, roots and the like."
            yield Finding("object-not-drawn", message)


def _check_parts(texts: list[str], warnings: str, name: str) -> Iterator[Finding]:
    chapters = [found[1].replace("\n", "") for text in texts if (found := _NO_CHAPTER.match(text))]
    if chapters and len(chapters) == len(texts):
        raise damaged(name, "EPUB file", "none of its chapters can be read")
    if chapters:
        yield Finding("text-missing", f"Some chapters of '{name}' are missing or cannot be read: {listed(chapters)}.")
    if images := list(dict.fromkeys(_NO_IMAGE.findall(warnings))):
        message = f"'{name}' has pictures that are missing, damaged or in a format that cannot be drawn"
        yield Finding("object-not-drawn", f"{message}: {listed(images)}.")


def _save_as_pdf(book: pymupdf.Document, texts: list[str], target: Path) -> None:
    with pymupdf.open("pdf", book.convert_to_pdf()) as pdf:
        pdf.set_toc([[level, title, max(1, page)] for level, title, page in book.get_toc()])
        pdf.set_metadata({key: (book.metadata or {}).get(key) or "" for key in ("title", "author")})
        _complete_character_maps(book, texts, pdf)
        for page in pdf.pages() if book.is_reflowable else ():
            _widen(page)
        pdf.subset_fonts()
        pdf.save(target, garbage=3, deflate=True, no_new_id=True)


def _widen(page: pymupdf.Page) -> None:
    """Makes room for text that cannot be wrapped, such as a table with many columns."""
    right = max((box[2] for kind, box in page.get_bboxlog() if kind == "fill-text"), default=0)
    if right > page.rect.width:
        page.set_mediabox(pymupdf.Rect(0, 0, min(right + _MARGIN, _MAX_PAGE_WIDTH), page.rect.height))


def _complete_character_maps(book: pymupdf.Document, texts: list[str], pdf: pymupdf.Document) -> None:
    """Gives each glyph the text that it has in the book, so that it can be searched and copied.

    MuPDF takes a glyph's text from its font, which has none for small capitals, ligatures and joined letters.
    """
    additions: dict[int, dict[int, str]] = defaultdict(dict)
    for number, page in enumerate(pdf.pages()):
        if sorted(text_of([page]).split()) == sorted(texts[number].split()):
            continue
        # A glyph that starts a cluster has the text of the whole cluster, so its shortest text is its own.
        known = dict(sorted(_glyph_texts(book[number]), key=lambda each: -len(each[1])))
        for font, _, _, name, *_ in page.get_fonts():
            additions[font] |= {glyph: text for (face, glyph), text in known.items() if face == name[:_NAME_LENGTH]}
    for font, glyphs in additions.items():
        kind, reference = pdf.xref_get_key(font, "ToUnicode")
        if kind == "xref":
            stream = int(reference.split()[0])
            lines = (f"<{glyph:04x}> <{text.encode('utf-16-be', 'replace').hex()}>" for glyph, text in glyphs.items())
            entries = "".join(f"1 beginbfchar {line} endbfchar\n" for line in sorted(lines)).encode()
            pdf.update_stream(stream, (pdf.xref_stream(stream) or b"").replace(b"endcmap", entries + b"endcmap"))


def _glyph_texts(page: pymupdf.Page) -> Iterator[tuple[_Glyph, str]]:
    """Yields each glyph with its text. MuPDF lists a ligature's further characters after it, without a glyph."""
    for span in page.get_texttrace():
        glyphs: list[tuple[int, str]] = []
        for code, number, *_ in span["chars"]:
            text = chr(code) if code > 0 else ""
            if number >= 0:
                glyphs.append((number, text))
            elif glyphs:
                glyphs[-1] = glyphs[-1][0], glyphs[-1][1] + text
        yield from (((span["font"][:_NAME_LENGTH], number), text) for number, text in glyphs if number and text)
