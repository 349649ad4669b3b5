"""Which pages need OCR."""

import pymupdf
import pytest

from oakgall.devices.formats.pdf.page_contents import lacks_text
from tests.devices.functions.ocr.scans import ENGLISH, encoded, picture

WHOLE, QUARTER = (0, 0, 595, 842), (150, 200, 450, 620)


def page_with_a_scan(place):
    page = pymupdf.open().new_page()
    page.insert_image(place, stream=encoded(picture(dpi=30)), keep_proportion=False)
    return page


@pytest.mark.parametrize("place", [WHOLE, (0, 0, 595.01, 842.01), (-20, -20, 640, 900), QUARTER])
@pytest.mark.parametrize("render_mode", [0, 3], ids=["visible", "invisible"])
def test_a_scan_of_any_size_is_read_although_it_has_a_header(place, render_mode):
    page = page_with_a_scan(place)
    page.insert_text((20, 20), "Exhibit 4", render_mode=render_mode)
    assert lacks_text(page)


def test_a_scan_is_read_however_long_the_comments_on_it():
    page = page_with_a_scan(WHOLE)
    page.add_freetext_annot((100, 300, 500, 700), ENGLISH * 3)
    assert lacks_text(page)


@pytest.mark.parametrize(("place", "render_mode"), [(QUARTER, 0), (WHOLE, 3)], ids=["caption", "layer"])
def test_an_illustrated_page_and_a_short_ocr_layer_are_left_alone(place, render_mode):
    page = page_with_a_scan(place)
    page.insert_text((150, 650), "The harbour", render_mode=render_mode)
    assert not lacks_text(page)
