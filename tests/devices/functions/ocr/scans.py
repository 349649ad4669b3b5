"""Makes scans whose text and word positions are known, by rendering typeset pages."""

import io
import re
import subprocess
import unicodedata
from collections import Counter
from functools import cache

import pymupdf
import pypdfium2
from PIL import Image

ENGLISH = (
    "The harbour master wrote down every vessel that arrived before noon. Seven barrels of pepper were missing, "
    "and nobody could explain why the warehouse had been left open during the night of 14 March."
)
GERMAN = (
    "Für die Prüfung müssen alle Schüler ihre Bücher mitbringen. Größere Änderungen können später "
    "über das Büro in der Hauptstraße gemeldet werden."
)
SIMPLIFIED = "我们今天在图书馆学习计算机系统的基本知识。这份文档不能够代替任何官方指导手册，请认真阅读。"
TRADITIONAL = "我們今天在圖書館學習電腦系統的基本知識。這份文件不能夠代替任何官方指導手冊，請認真閱讀。"


@cache
def typeset(html, width=420, height=200):
    pdf = pymupdf.open()
    page = pdf.new_page(width=width, height=height)
    page.insert_htmlbox(pymupdf.Rect(20, 20, width - 20, height - 20), html, css="* {font-family: serif}")
    return page


def picture(html=ENGLISH, dpi=300, **size):
    pixmap = typeset(html, **size).get_pixmap(dpi=dpi, colorspace="gray")
    return Image.frombytes("L", (pixmap.width, pixmap.height), pixmap.samples)


def place_of(word, html=ENGLISH):
    """Returns a word's box in points, without the space that the font leaves above its letters."""
    [box] = typeset(html).search_for(word)
    return pymupdf.Rect(box.x0, box.y1 - 12.5, box.x1, box.y1 - 1)


def encoded(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def scan(*images, dpi=(300, 300), format="PNG"):
    pdf = pymupdf.open()
    for image in images or [picture()]:
        page = pdf.new_page(width=image.width * 72 / dpi[0], height=image.height * 72 / dpi[1])
        page.insert_image(page.rect, stream=encoded(image, format), keep_proportion=False)
    return pdf


def document(workbench, pdf):
    content = pdf if isinstance(pdf, bytes) else pdf.tobytes(deflate=True)
    pages = len(pymupdf.open(stream=content))
    return workbench.document("scan.pdf", content, media_type="application/pdf", page_count=pages)


def recognized(workbench, pdf, **params):
    [result] = workbench.run("recognize", [document(workbench, pdf)], **params)
    assert result.failure is None
    return result


def searchable(workbench, pdf, **params):
    [result] = workbench.run("add-text", [recognized(workbench, pdf, **params)])
    assert result.failure is None
    return workbench.read(result)


def transcript(workbench, pdf, format="text", **params):
    [result] = workbench.run("transcribe", [recognized(workbench, pdf, **params)], format=format)
    assert result.failure is None
    return workbench.read(result).decode()


def mupdf_text(content):
    return "\f".join(page.get_text() for page in pymupdf.open(stream=content))


def poppler_text(content, *options):
    return subprocess.run(
        ["pdftotext", *options, "-", "-"], input=content, capture_output=True, check=True
    ).stdout.decode()


def pdfium_text(content):
    return "\f".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content))


READERS = mupdf_text, poppler_text, pdfium_text


def words(text):
    return re.findall(r"[\u4e00-\u9fff]|\w+", unicodedata.normalize("NFKC", text))


def likeness(text, truth):
    """Returns the word F1 score."""
    found, true = Counter(words(text)), Counter(words(truth))
    return 2 * (found & true).total() / (found.total() + true.total())
