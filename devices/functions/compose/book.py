# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""EPUB and XPS, which MuPDF reads itself."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import pymupdf
from pymupdf import mupdf

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ..inspect.faults import damaged
from ..inspect.fidelity import check_text
from ..inspect.media import EPUB
from . import ComposeParams


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Iterator[Finding]:
    path, kind = work.path(document.file), "epub" if document.media_type == EPUB else "xps"
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            work.limits.enforce("unpacked_bytes", size, f"The content of '{document.name}'")
            if {"META-INF/rights.xml", "META-INF/license.lcpl"} & set(archive.namelist()):
                raise Fault("unsupported-type", f"'{document.name}' is an e-book under DRM.", "Send an open copy.")
        with pymupdf.open(path, filetype=kind) as book:
            work.limits.enforce("pages", book.page_count, f"'{document.name}' with {book.page_count:,} pages")
            text = "".join(str(page.get_text()) for page in book)
            with pymupdf.open("pdf", book.convert_to_pdf()) as pdf:
                pdf.set_toc([[level, title, max(1, page)] for level, title, page in book.get_toc()])
                pdf.set_metadata({key: (book.metadata or {}).get(key) or "" for key in ("title", "author")})
                pdf.subset_fonts()
                pdf.save(target, garbage=3, deflate=True, no_new_id=True)
    except (zipfile.BadZipFile, RuntimeError, ValueError, mupdf.FzErrorBase) as error:
        raise damaged(document.name, f"{kind.upper()} file", str(error).replace(str(path), document.name)) from None
    return check_text(text, target, document.name)
