import io
from pathlib import Path

import pikepdf
import pymupdf
import pytest
from PIL import Image, ImageChops, ImageOps, ImageStat

from tests.samples.files import codes, converted, image, noise, opened, text_of


def seen(workbench, document, size, number=0):
    page = opened(workbench, document)[number]
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(size[0] / page.rect.width, size[1] / page.rect.height))
    return Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples)


def on_white(picture):
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")


def distance(one, other):
    assert one.size == other.size
    return max(ImageStat.Stat(ImageChops.difference(one, other)).mean)


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        *(("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        *(("TIFF", mode, {"compression": "tiff_lzw"}) for mode in ("1", "L", "P", "RGB", "RGBA")),
        ("TIFF", "1", {"compression": "group4"}),
        ("TIFF", "1", {"compression": "group4", "strip_size": 30}),
        ("TIFF", "1", {"compression": "group4", "tiffinfo": {262: 0, 266: 2}}),
        ("TIFF", "1", {"compression": "group3"}),
        ("GIF", "P", {"transparency": 3}),
        ("BMP", "RGB", {}),
        ("WEBP", "RGBA", {"lossless": True}),
        ("AVIF", "RGB", {}),
        ("JPEG2000", "RGB", {}),
    ],
)
def test_a_page_shows_the_pixels_of_its_image(workbench, format, mode, options):
    content = image(format, noise(mode), **options)
    expected = on_white(Image.open(io.BytesIO(content)))
    assert distance(seen(workbench, converted(workbench, "a", content), expected.size), expected) < 1


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_a_16_bit_image_keeps_its_depth(workbench, format):
    result = converted(workbench, "a", image(format, Image.new("I;16", (8, 8), 0x8000)))
    assert opened(workbench, result)[0].get_images()[0][4] == 16
    assert seen(workbench, result, (8, 8)).getpixel((4, 4)) == (128, 128, 128)


def test_cmyk_is_not_inverted(workbench):
    for format in ("JPEG", "TIFF"):
        result = converted(workbench, "a", image(format, Image.new("CMYK", (8, 8), (0, 255, 255, 0))))
        red, green, blue = seen(workbench, result, (8, 8)).getpixel((4, 4))
        assert red > 200 and max(green, blue) < 60


@pytest.mark.parametrize(("format", "mode", "options"), [("JPEG", "RGB", {}), ("TIFF", "1", {"compression": "group4"})])
def test_jpeg_and_fax_data_are_copied(workbench, format, mode, options):
    content = image(format, noise(mode), **options)
    with pikepdf.open(io.BytesIO(workbench.read(converted(workbench, "a", content)))) as pdf:
        assert pdf.pages[0].Resources.XObject.Image.read_raw_bytes() in content


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "options"), [("PNG", {}), ("TIFF", {"compression": "tiff_lzw"}), ("TIFF", {"compression": "group4"})]
)
def test_a_turned_image_comes_out_upright(workbench, orientation, format, options):
    stored = noise("1")
    stored.getexif()[0x112] = orientation
    result = converted(workbench, "a", image(format, stored, exif=stored.getexif(), dpi=(72, 36), **options))
    expected = ImageOps.exif_transpose(stored).convert("RGB")
    assert distance(seen(workbench, result, expected.size), expected) < 1
    assert opened(workbench, result)[0].rect[2:] == ((48, 64) if orientation < 5 else (64, 48))


@pytest.mark.parametrize(("options", "size"), [({"dpi": (300, 150)}, (72, 144)), ({}, (225, 225))])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_the_page_has_the_size_of_the_image(workbench, format, options, size):
    result = converted(workbench, "a", image(format, Image.new("L", (300, 300)), **options))
    assert opened(workbench, result)[0].rect[2:] == size


def test_each_frame_of_a_tiff_is_a_page_but_not_of_an_animation(workbench):
    frames = {"save_all": True, "append_images": [Image.new("RGB", (48, 32), "blue")]}
    tiff = converted(workbench, "a", image("TIFF", **frames))
    assert seen(workbench, tiff, (48, 32), 1).getpixel((9, 9)) == (0, 0, 255)
    gif = converted(workbench, "a", image("GIF", **frames))
    assert (gif.facts["page_count"], codes(gif)) == (1, ["animation-stilled"])


def test_an_svg_keeps_its_size_text_and_gradients(workbench):
    svg = """<svg xmlns="http://www.w3.org/2000/svg" width="2in" viewBox="0 0 200 100"><linearGradient id="g">
        <stop stop-color="red"/><stop offset="1" stop-color="blue"/></linearGradient>
        <rect width="200" height="50" fill="url(#g)"/><text x="10" y="80">Größe</text></svg>"""
    result = converted(workbench, "a", svg.encode())
    picture = seen(workbench, result, (200, 100))
    assert (opened(workbench, result)[0].rect[2:], text_of(workbench, result)) == ((144, 72), "Größe")
    assert picture.getpixel((3, 20))[0] > 230 and picture.getpixel((196, 20))[2] > 230


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated)")
@pytest.mark.parametrize("compression", ["raw", "group4", "tiff_lzw"])
def test_a_tiff_that_is_cut_short_never_just_has_fewer_pages(workbench, compression):
    content = image("TIFF", noise("1"), compression=compression, save_all=True, append_images=[noise("1")] * 2)
    for length in range(20, len(content) - 40, 37):
        assert converted(workbench, "a", content[:length]).failure.code == "damaged-file"


def test_a_heic_photo_is_turned_upright_once(workbench):
    """The file is 96 x 64 pixels, white with a red top left quarter, saved by pillow-heif with orientation 6."""
    upright = Image.new("RGB", (64, 96), "white")
    upright.paste("red", (32, 0, 64, 48))
    result = converted(workbench, "a", Path(__file__).with_name("turned.heic").read_bytes())
    assert opened(workbench, result)[0].rect == (0, 0, 48, 72)
    assert distance(seen(workbench, result, upright.size), upright) < 5


def test_an_svg_that_imports_a_web_font_is_drawn_without_it(workbench, web_server):
    style = f"<style>@import url('{web_server.url}/css?family=Far:wght@400;700'); text {{fill: red}}</style>"
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90">{style}<text y="40">Words</text></svg>'
    result = converted(workbench, "a.svg", drawing.encode())
    assert (text_of(workbench, result), codes(result)) == ("Words", ["link-not-fetched"])
    assert web_server.requests == []
