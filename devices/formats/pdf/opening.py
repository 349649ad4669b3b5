"""Opens PDFs with MuPDF, and raises a fault for those that are damaged, locked or too long."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import mmap
from collections.abc import Generator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import pymupdf
from pymupdf import mupdf

from ....model.document import Document
from ....model.function import Work
from ....model.limits import Limits
from ..faults import damaged, password_fault

pymupdf.TOOLS.mupdf_display_errors(False)


class _PdfWithoutOutline(pymupdf.Document):
    def init_doc(self) -> None:
        """Leaves `outline` and `metadata` unset. Loading 5,000 bookmarks takes five times as long as a thumbnail."""
        self.xref_get_key(-1, "Info/Title")  # If the Info dictionary is misplaced, this makes MuPDF repair the file.


def open_pdf(path: Path, name: str, limits: Limits, password: str = "") -> pymupdf.Document:
    """Opens and unlocks a PDF, without loading its bookmarks or metadata. `name` is used in error messages."""
    try:
        pdf = _PdfWithoutOutline(path, filetype="pdf")
    except pymupdf.FileDataError:
        raise damaged(name, "PDF", "it is cut short" if _is_cut_short(path) else "it has no readable pages") from None
    if pdf.is_encrypted and not pdf.authenticate(password):
        raise password_fault(name, password)
    try:
        count = pdf.page_count
    except (RuntimeError, mupdf.FzErrorBase):
        count = 0
    # MuPDF repairs a truncated file without an error, and the rest of the content would be lost unnoticed.
    if pdf.is_repaired and _is_cut_short(path):
        raise damaged(name, "PDF", "it is cut short")
    if not count:
        raise damaged(name, "PDF", "it has no readable pages")
    limits.enforce("pages", count, f"'{name}' with {count:,} pages")
    return pdf


@contextmanager
def catch_page_damage(name: str) -> Generator[None]:
    """Turns the errors of a broken page tree into a fault. MuPDF raises them only when it loads a page."""
    try:
        yield
    except (mupdf.FzErrorFormat, mupdf.FzErrorSyntax):
        raise damaged(name, "PDF", "its page tree or one of its pages cannot be read") from None


def open_cached(document: Document, work: Work) -> pymupdf.Document:
    """Returns the document's PDF, which stays open until another one is requested. The caller must not close it.

    The next task usually needs more pages of the same file, with the same fonts, and opening a long PDF is slow.
    """
    return _open_cached(work.path(document.file), document.name, work.limits)


_open_cached = lru_cache(maxsize=1)(open_pdf)


def flatten_page_tree(path: Path, name: str, limits: Limits) -> bytes:
    """Returns a copy of the PDF whose page tree is a flat list of the pages that MuPDF shows."""
    with catch_page_damage(name), open_pdf(path, name, limits) as pdf:
        document = mupdf.pdf_specifics(pdf.this)
        pages = [mupdf.pdf_lookup_page_obj(document, number) for number in range(pdf.page_count)]
        tree, kids = mupdf.pdf_trailer(document).pdf_dict_getp("Root/Pages"), document.pdf_new_array(len(pages))
        for page in pages:
            mupdf.pdf_flatten_inheritable_page_items(page)
            page.pdf_dict_puts("Parent", tree)
            kids.pdf_array_push(page)
        tree.pdf_dict_puts("Kids", kids)
        return pdf.tobytes(no_new_id=True)


def _is_cut_short(path: Path) -> bool:
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.rfind(b"%%EOF") <= data.rfind(b" obj")
