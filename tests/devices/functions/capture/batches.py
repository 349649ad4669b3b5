"""Makes small scanned pages, and reads the documents that come out of them."""

import random

import pymupdf
import zxingcpp
from PIL import Image, ImageDraw, ImageFilter

from tests.devices.functions.ocr import scans

SIZE = (1750, 833)


def letter(word):
    """Returns a page that can be identified by one word."""
    return scans.picture(f"This letter is about {word} and about nothing else, as every reader will see at once.")


def smudged():
    """A letter in which the word `Rotterdam` is too blurred to be read with confidence."""
    text = "The cargo of pepper left Rotterdam on Monday and will reach the warehouse within seven days."
    picture = scans.picture(text)
    box = tuple(round(side * 300 / 72) for side in scans.place_of("Rotterdam", text))
    picture.paste(picture.crop(box).filter(ImageFilter.GaussianBlur(4.5)), box)
    return picture


def blank():
    """Returns a blank page with grain, dust, punch holes, a streak, and a shadow along an edge."""
    chance = random.Random(1)
    picture = Image.frombytes("L", SIZE, chance.randbytes(SIZE[0] * SIZE[1])).point(lambda grey: 232 + grey // 24)
    pen = ImageDraw.Draw(picture)
    for _ in range(12):
        pen.circle((chance.randrange(SIZE[0]), chance.randrange(SIZE[1])), chance.randint(1, 4), 60)
    for y in 200, 600:
        pen.circle((140, y), 33, 10)
    pen.line((900, 0, 900, SIZE[1]), 120, 3)
    pen.rectangle((0, 0, 40, SIZE[1]), 30)
    return picture.resize((SIZE[0] // 2, SIZE[1] // 2)).resize(SIZE, Image.Resampling.NEAREST)


def scribbled():
    picture = Image.new("L", SIZE, 250)
    chance = random.Random(2)
    ImageDraw.Draw(picture).line(
        [(700 + 9 * n + chance.randint(-30, 30), chance.randint(380, 460)) for n in range(30)], 60, 3
    )
    return picture


def with_barcode(text, picture=None, kind="Code128"):
    picture = (picture or Image.new("L", SIZE, 255)).copy()
    code = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, kind)).to_image(scale=5)
    picture.paste(Image.fromarray(code), (500, 450))
    return picture


def batch(*pictures):
    return scans.scan(*pictures).tobytes(deflate=True)


def texts(content):
    return [" ".join(page.get_text().split()) for page in pymupdf.open(stream=content)]


def subjects(content):
    """The word of each page that is a `letter`."""
    return [text.partition("is about ")[2].partition(" ")[0] for text in texts(content)]
