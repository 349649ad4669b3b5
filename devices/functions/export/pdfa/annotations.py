# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""In PDF/A every annotation brings its own appearance, and none is a player or a program."""

from collections.abc import Iterator
from pathlib import Path

import pikepdf
import pymupdf
from pikepdf import Array, Dictionary, Name, NamePath, Object, Stream, pdfa
from pymupdf import mupdf

from .....model.document import Finding
from .objects import items, keep_only, names

_INVISIBLE = names("Link Popup")
_MARKUP = names("Text Highlight Underline Squiggly StrikeOut Square Circle Line Polygon PolyLine Ink Stamp Caret")
_KEYS = names(
    "Type Subtype Rect Contents P NM M F AP Border C StructParent OC T CA RC CreationDate IRT Subj RT IT A Dest "
    "H QuadPoints BS Open Name State StateModel IC BE RD L LE Vertices InkList"
)


def annotations_on(page: pikepdf.Page) -> list[Object]:
    return [each for each in items(page.obj.get(Name.Annots)) if isinstance(each, Dictionary)]


def lack_appearances(pdf: pikepdf.Pdf) -> bool:
    shown = (
        each for page in pdf.pages for each in annotations_on(page) if str(each.get(Name.Subtype)) not in _INVISIBLE
    )
    return any(each.get(Name.Subtype) == Name.Widget or Name.AP not in each for each in shown)


def with_appearances(pdf: pikepdf.Pdf, target: Path) -> pikepdf.Pdf:
    """A copy in which MuPDF has drawn what was left to the viewer, and made form fields part of their pages."""
    pdf.save(source := target.with_suffix(".source"), fix_metadata_version=False)
    with pymupdf.open(source, filetype="pdf") as copy:

        def has_appearance(xref: int) -> bool:
            return copy.xref_get_key(xref, "AP")[0] != "null"

        stale = copy.xref_get_key(copy.pdf_catalog(), "AcroForm/NeedAppearances")[1] == "true"
        for page in copy:
            for annotation in page.annots():
                if not has_appearance(annotation.xref):
                    _draw(annotation.this)
            for field in page.widgets():
                if stale or not has_appearance(field.xref):
                    _draw(field._annot.this)  # pyright: ignore
        copy.bake(annots=False, widgets=True)
        copy.save(target, garbage=1)
    return pikepdf.open(target)


def _draw(annotation: mupdf.PdfAnnot) -> None:
    mupdf.pdf_dirty_annot(annotation)
    mupdf.pdf_update_annot(annotation)


def mend_annotations(pdf: pikepdf.Pdf, name: str) -> Iterator[Finding]:
    """Links, notes and markup stay annotations. Any other kind becomes part of its page, as it looks."""
    if hidden := pdfa.repair_annotation_flags(pdf).removed.total():
        yield Finding("annotations-removed", f"PDF/A allows no hidden annotations; '{name}' had {hidden}.")
    kept = [[each for each in annotations_on(page) if _stays(each)] for page in pdf.pages]
    if any(len(staying) < len(annotations_on(page)) for page, staying in zip(pdf.pages, kept, strict=True)):
        for page in pdf.pages:
            page.Annots = Array(each for each in annotations_on(page) if not _stays(each))
        pdf.flatten_annotations("all")
        for page, staying in zip(pdf.pages, kept, strict=True):
            page.Annots = Array(staying)
    for annotation in (each for staying in kept for each in staying):
        normal = annotation.get(NamePath.AP.N)
        normal = normal.get(str(annotation.get(Name.AS, "/Off"))) if isinstance(normal, Dictionary) else normal
        keep_only(annotation, _KEYS - {"/AP"})
        if isinstance(normal, Stream):
            annotation.AP = Dictionary(N=normal)


def _stays(annotation: Object) -> bool:
    """Not pop-ups, which hold nothing: viewers make their own."""
    return annotation.get(Name.Subtype) == Name.Link or str(annotation.get(Name.Subtype)) in _MARKUP
