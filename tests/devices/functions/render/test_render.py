import io

import pymupdf
import pytest
from PIL import Image

from tests.samples import files


def rendered(workbench, content, pages="", **params):
    chosen = workbench.run("select", [workbench.document("report.pdf", content)], pages=pages)
    return workbench.run("render", chosen, **params)


def picture(workbench, document):
    return Image.open(io.BytesIO(workbench.read(document)))


@pytest.mark.parametrize(("format", "extension"), [("jpeg", "jpg"), ("png", "png"), ("webp", "webp")])
def test_pages_by_width(workbench, format, extension):
    pages = rendered(workbench, files.pdf(*"abcdefghijk"), "2,10-", format=format, width=201)
    assert [page.name for page in pages] == [f"report-{number}.{extension}" for number in ("02", "10", "11")]
    image = picture(workbench, pages[0])
    assert (image.format.lower(), image.size, pages[0].media_type) == (format, (201, 284), f"image/{format}")


def test_a_turned_page_by_dpi(workbench):
    (page,) = rendered(workbench, files.pdf("a", edit=lambda pdf: pdf[0].set_rotation(90)), dpi=144)
    assert (picture(workbench, page).size, picture(workbench, page).info["dpi"]) == ((1684, 1190), (144, 144))


def test_annotations_and_form_values_are_drawn(workbench):
    marked = files.pdf("a", edit=lambda pdf: pdf[0].add_highlight_annot((200, 200, 300, 220)))
    (page,) = rendered(workbench, marked, dpi=72, format="png")
    assert picture(workbench, page).getpixel((250, 210)) == (255, 255, 0)
    for value, darkest in {"": range(255, 256), "Alice": range(100)}.items():
        (page,) = rendered(workbench, files.form_pdf(value), dpi=72, format="png")
        assert picture(workbench, page).convert("L").crop((72, 100, 300, 130)).getextrema()[0] in darkest


def test_too_many_pixels_are_refused(workbench):
    (page,) = rendered(workbench, files.pdf("a"), dpi=2400)
    assert "limit 'megapixels'" in page.failure.message


def test_keep_gives_the_pdf_first(workbench):
    assert [each.name for each in rendered(workbench, files.pdf("a"), keep=True)] == ["report.pdf", "report-1.jpg"]


@pytest.mark.parametrize("colour", [(0.5, 0.5, 0.5), (0.5, 0.5, 0.52), (1, 0, 0)])
def test_a_page_looks_the_same_whether_or_not_it_is_drawn_in_grey(workbench, colour):
    content = files.pdf("a", edit=lambda pdf: pdf[0].draw_rect((0, 0, 99, 99), fill=colour, fill_opacity=0.7))
    (page,) = rendered(workbench, content, dpi=72, format="png")
    expected = pymupdf.open("pdf", content)[0].get_pixmap().pixel(20, 20)
    assert picture(workbench, page).convert("RGB").getpixel((20, 20)) == pytest.approx(expected, abs=1)


def test_a_font_that_is_not_embedded_is_a_finding(workbench):
    (page,) = rendered(workbench, files.pdf("a").replace(b"/Helvetica", b"/Frutiger5"))
    assert "Frutiger5" in page.findings[0].message


def test_an_image_that_cannot_be_decoded_is_a_finding_of_its_page_alone(workbench):
    jpeg = files.image("JPEG")
    content = files.pdf("a", "b", edit=lambda pdf: pdf[0].insert_image(pdf[0].rect, stream=jpeg))
    pages = rendered(workbench, content.replace(jpeg, bytes(len(jpeg))), width=50)
    assert [files.codes(page) for page in pages] == [["page-damaged"], []]


def test_a_damaged_image_is_a_finding_each_time_that_it_is_drawn(workbench):
    jpeg = files.image("JPEG")
    content = files.pdf("a", "b", edit=lambda pdf: [page.insert_image(page.rect, stream=jpeg) for page in pdf])
    for _ in range(2):
        pages = rendered(workbench, content.replace(jpeg, bytes(len(jpeg))), width=50)
        assert [files.codes(page) for page in pages] == [["page-damaged"], ["page-damaged"]]
