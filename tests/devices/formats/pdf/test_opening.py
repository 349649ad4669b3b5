from unittest.mock import Mock

import pymupdf
from pymupdf import mupdf

from oakgall.devices.formats.pdf.opening import open_pdf
from oakgall.model.limits import Limits
from tests.samples import files


def test_opening_a_pdf_does_not_load_its_bookmarks(tmp_path, monkeypatch):
    """This fails if a new version of PyMuPDF loads them anywhere but in `Document.init_doc`."""
    (path := tmp_path / "a.pdf").write_bytes(files.pdf("a", edit=lambda pdf: pdf.set_toc([[1, "Start", 1]])))
    monkeypatch.setattr(mupdf, "fz_load_outline", load_outline := Mock(wraps=mupdf.fz_load_outline))
    with open_pdf(path, "a.pdf", Limits()) as pdf:
        assert pdf[0].get_text().strip() == "a"
        copy = pdf.tobytes()
    load_outline.assert_not_called()
    assert pymupdf.open("pdf", copy).get_toc() == [[1, "Start", 1]]
    load_outline.assert_called()


def test_a_pdf_whose_metadata_is_misplaced_is_repaired(tmp_path):
    content = files.pdf("a", edit=lambda pdf: pdf.set_metadata({"title": "Terms"}))
    info = pymupdf.open("pdf", content).xref_get_key(-1, "Info")[1].split()[0]
    offset = content.index(f"\n{info} 0 obj".encode()) + 1
    (path := tmp_path / "a.pdf").write_bytes(
        content.replace(b"%010d 00000 n" % offset, b"%010d 00000 n" % (offset + 9))
    )
    with open_pdf(path, "a.pdf", Limits()) as pdf:
        assert pdf.is_repaired
