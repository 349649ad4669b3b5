# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Opens PDFs with MuPDF, and reports the facts of one."""

import mmap
import re
from collections.abc import Container, Generator, Iterable
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import pymupdf
from msgspec.structs import replace
from pymupdf import mupdf

from ....model.document import Document, Finding, Value
from ....model.function import Work
from ....model.limits import Limits
from ..declarations import PDF
from ..faults import damaged, password_fault
from .contents import lacks_text

STANDARD_FONT = re.compile(r"(Helvetica|Times|Courier)(-\w+)?|Symbol|ZapfDingbats")
"""The fourteen fonts that every viewer has in some version, so that ours is no substitute."""

pymupdf.TOOLS.mupdf_display_errors(False)


class _Pdf(pymupdf.Document):
    def _loadOutline(self) -> None:
        """PyMuPDF reads all bookmarks as it opens a file, which takes as long as drawing a thumbnail."""


def open_pdf(path: Path, name: str, limits: Limits, password: str = "") -> pymupdf.Document:
    try:
        pdf = _Pdf(path, filetype="pdf")
    except pymupdf.FileDataError:
        raise damaged(name, "PDF", "it is cut short" if _is_cut_short(path) else "it has no readable pages") from None
    if pdf.is_encrypted and not pdf.authenticate(password):
        raise password_fault(name, password)
    try:
        count = pdf.page_count
    except (RuntimeError, mupdf.FzErrorBase):
        count = 0
    # MuPDF would quietly show what is left.
    if pdf.is_repaired and _is_cut_short(path):
        raise damaged(name, "PDF", "it is cut short")
    if not count:
        raise damaged(name, "PDF", "it has no readable pages")
    limits.enforce("pages", count, f"'{name}' with {count:,} pages")
    return pdf


@contextmanager
def reading_pages(name: str) -> Generator[None]:
    """MuPDF finds that a page tree is broken only when it loads the page."""
    try:
        yield
    except (mupdf.FzErrorFormat, mupdf.FzErrorSyntax) as error:
        raise damaged(name, "PDF", str(error).partition(": ")[2]) from None


@lru_cache(maxsize=1)
def kept_open(path: Path, name: str, limits: Limits) -> pymupdf.Document:
    """Do not close it: the next task is most often about further pages, in the same fonts."""
    pymupdf.TOOLS.store_shrink(100)
    return open_pdf(path, name, limits)


def with_flat_page_tree(path: Path, name: str, limits: Limits) -> bytes:
    """A copy whose page tree is one list of the pages that MuPDF shows."""
    with reading_pages(name), open_pdf(path, name, limits) as pdf:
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


def is_plain(pdf: pymupdf.Document) -> bool:
    """Whether any program can read the file as it is."""
    return not pdf.is_repaired and not is_encrypted(pdf) and not is_dynamic_form(pdf)


def is_dynamic_form(pdf: pymupdf.Document) -> bool:
    """A dynamic XFA form is laid out by the viewer. Its own page only says that the viewer cannot do that."""
    catalog = mupdf.pdf_trailer(mupdf.pdf_specifics(pdf.this)).pdf_dict_gets("Root")
    if not (form := catalog.pdf_dict_getp("AcroForm/XFA")).m_internal:
        return False
    if catalog.pdf_dict_gets("NeedsRendering").pdf_to_bool():
        return True
    # Older forms say so only in their XML, which is one stream or several.
    parts = [form, *(form.pdf_array_get(index) for index in range(form.pdf_array_len()))]
    streams = (pdf.xref_stream(part.pdf_to_num()) or b"" for part in parts if part.pdf_is_stream())
    has_fields = catalog.pdf_dict_getp("AcroForm/Fields").pdf_array_len() > 0
    return not has_fields and any(re.search(rb"dynamicRender\s*>\s*required", stream) for stream in streams)


def is_encrypted(pdf: pymupdf.Document) -> bool:
    """PyMuPDF's attribute of this name is false once the file is open to be read."""
    return pdf.xref_get_key(-1, "Encrypt")[0] != "null"


def is_signed(pdf: pymupdf.Document) -> bool:
    if not pdf.is_form_pdf:
        return False
    fields = (xref for page in pdf for xref, kind, _ in page.annot_xrefs() if kind == mupdf.PDF_ANNOT_WIDGET)
    keys = ("V/ByteRange", "Parent/V/ByteRange")
    return any(pdf.xref_get_key(field, key)[0] != "null" for field in fields for key in keys)


def facts_of(pdf: pymupdf.Document, full_of_text: Container[int] = ()) -> dict[str, Value]:
    """`full_of_text` has the indexes of pages that the caller has read already, which need no second look."""
    return {
        "media_type": PDF,
        "page_count": pdf.page_count,
        "pages_without_text": sum(lacks_text(pdf[index]) for index in range(len(pdf)) if index not in full_of_text),
        "signed": is_signed(pdf),
    }


def converted(
    source: Document,
    pdf: pymupdf.Document,
    converter: str,
    findings: Iterable[Finding],
    work: Work,
    full_of_text: Container[int] = (),
) -> Document:
    """Stores a PDF that was made from `source`, and gives its document with the findings of the conversion."""
    with reading_pages(source.name):
        facts = facts_of(pdf, full_of_text) | {"source_type": source.media_type, "converter": converter}
    file = work.keep(Path(str(pdf.name)))
    if "container" not in source.facts:
        return source.derive(f"{source.stem}.pdf", file, **facts).with_findings(*findings)
    # A part keeps its own name, for its bookmark.
    facts |= {key: value for key, value in source.facts.items() if key.startswith("container")}
    part = "/".join(source.origin[int(source.facts["container_depth"]) :])
    return source.derive(source.name, file, **facts).with_findings(*(replace(each, part=part) for each in findings))
