# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""EPUB and XPS, which MuPDF reads itself."""

import zipfile
from pathlib import Path

import pymupdf
from pymupdf import mupdf

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ....model.limits import Limits
from ..inspect.faults import BROKEN_ZIP, damaged
from ..inspect.media import EPUB
from . import ComposeParams
from .source import Source


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Source:
    path = work.path(document.file)
    kind = "epub" if document.media_type == EPUB else "xps"
    try:
        _check_package(path, document.name, work.limits)
        with pymupdf.open(path, filetype=kind) as book:
            work.limits.enforce("pages", book.page_count, f"'{document.name}' with {book.page_count:,} pages")
            _save_as_pdf(book, target)
            return Source("".join(str(page.get_text()) for page in book))
    except (*BROKEN_ZIP, mupdf.FzErrorBase) as error:
        raise damaged(document.name, f"{kind.upper()} file", str(error).replace(str(path), document.name)) from None


def _check_package(path: Path, name: str, limits: Limits) -> None:
    with zipfile.ZipFile(path) as package:
        size = sum(member.file_size for member in package.infolist())
        limits.enforce("unpacked_bytes", size, f"The content of '{name}'")
        if {"META-INF/rights.xml", "META-INF/license.lcpl"} & set(package.namelist()):
            raise Fault("unsupported-type", f"'{name}' is an e-book under DRM.", "Send an open copy.")


def _save_as_pdf(book: pymupdf.Document, target: Path) -> None:
    with pymupdf.open("pdf", book.convert_to_pdf()) as pdf:
        pdf.set_toc([[level, title, max(1, page)] for level, title, page in book.get_toc()])
        pdf.set_metadata({key: (book.metadata or {}).get(key) or "" for key in ("title", "author")})
        pdf.subset_fonts()
        pdf.save(target, garbage=3, deflate=True, no_new_id=True)
