"""The operation `transcribe`: all of a PDF's text, its own and that of its annexes, as plain text, hOCR or ALTO."""

import math
import re
from collections.abc import Iterator
from typing import BinaryIO

from lxml import etree
from lxml.builder import E

from ....model.document import Document, Finding
from ....model.function import Work
from ....model.xml import Element
from ...formats.pdf.opening import open_cached
from ...formats.pdf.undecodable_text import UNKNOWN
from ...formats.words.page import Block, Box, PageWords, TextLine, enclosing, words_of, words_on
from . import TranscribeParams
from .digital import all_lines, all_text

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Source:
    """A document's pages. Notes those that have characters which cannot be decoded."""

    def __init__(self, document: Document, work: Work) -> None:
        self.numbers = document.page_numbers
        self.undecodable: list[int] = []
        self._document = document
        self._work = work
        self._pdf = open_cached(document, work)

    def page(self, number: int) -> PageWords:
        page = all_text(self._pdf[number - 1], words_on(self._document, number, self._work))
        if any(UNKNOWN in word.text for word in words_of(page.blocks)):
            self.undecodable.append(number)
        return page

    def lines(self, number: int) -> list[list[str]]:
        """Block by block."""
        blocks = all_lines(self._pdf[number - 1], words_on(self._document, number, self._work))
        if any(UNKNOWN in line for block in blocks for line in block):
            self.undecodable.append(number)
        return blocks


def transcribe(document: Document, params: TranscribeParams, work: Work) -> Document:
    write, extension, media_type = _FORMATS[params.format]
    source, path = _Source(document, work), work.scratch / "transcript"
    with path.open("wb") as file:
        write(source, file)
    result = document.derive(f"{document.stem}.{extension}", work.keep(path), media_type=media_type)
    if source.undecodable:
        result = result.with_findings(_undecodable(document.name, source.undecodable))
    return result.with_facts(confidence=document.facts.get("confidence", 1.0))


def _undecodable(name: str, numbers: list[int]) -> Finding:
    where = f"page {numbers[0]}" if len(numbers) == 1 else f"{len(numbers)} pages from page {numbers[0]} on"
    message = f"'{name}' does not say what some of its characters are, on {where}. They are given as U+FFFD."
    return Finding("text-undecodable", message)


def _text(source: _Source, file: BinaryIO) -> None:
    """An empty line between blocks, and a form feed between pages."""
    for index, number in enumerate(source.numbers):
        blocks = ("".join(f"{line}\n" for line in block) for block in source.lines(number))
        file.write(b"\f" if index else b"")
        file.write("\n".join(blocks).encode(errors="replace"))


def _hocr(source: _Source, file: BinaryIO) -> None:
    file.write(
        b'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE html>\n<html xmlns="http://www.w3.org/1999/xhtml"><head>\n'
        b'<title></title><meta charset="utf-8"/><meta name="ocr-system" content="Oakgall"/>\n'
        b'<meta name="ocr-capabilities" content="ocr_page ocr_par ocr_line ocrx_word ocrp_wconf"/>\n</head><body>\n'
    )
    for number in source.numbers:
        page = source.page(number)
        dpi = round(72 / math.hypot(*page.placement[:2]))
        blocks = (_hocr_part("p", "ocr_par", _box(block), "", *map(_hocr_line, block)) for block in page.blocks)
        details = f"; ppageno {number - 1}; scan_res {dpi} {dpi}"
        element = _hocr_part("div", "ocr_page", (0, 0, page.width, page.height), details, "\n", *blocks)
        file.write(etree.tostring(element, encoding="utf-8") + b"\n")
    file.write(b"</body></html>\n")


def _hocr_line(line: TextLine) -> Element:
    parts: list[Element | str] = []
    for word in line.words:
        details = f"; x_wconf {round(100 * word.confidence)}"
        parts += [_hocr_part("span", "ocrx_word", word.box, details, _legal(word.text)), "" if word.joined else " "]
    return _hocr_part("span", "ocr_line", line.box, "", *parts, "\n")


def _hocr_part(tag: str, kind: str, box: Box, details: str, *content: Element | str) -> Element:
    return E(tag, {"class": kind, "title": f"bbox {' '.join(map(str, box))}{details}"}, *content)


def _alto(source: _Source, file: BinaryIO) -> None:
    file.write(
        b'<?xml version="1.0" encoding="UTF-8"?>\n<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">\n'
        b"<Description><MeasurementUnit>pixel</MeasurementUnit></Description>\n<Layout>\n"
    )
    for number in source.numbers:
        page = source.page(number)
        blocks = (
            E("TextBlock", _place(_box(block)), *map(_alto_line, block), ID=f"page{number}_block{index}")
            for index, block in enumerate(page.blocks, 1)
        )
        space = E("PrintSpace", _place((0, 0, page.width, page.height)), *blocks)
        size = {"WIDTH": str(page.width), "HEIGHT": str(page.height)}
        element = E("Page", size, space, ID=f"page{number}", PHYSICAL_IMG_NR=str(number))
        file.write(etree.tostring(element, encoding="utf-8", pretty_print=True))
    file.write(b"</Layout>\n</alto>\n")


def _alto_line(line: TextLine) -> Element:
    def parts() -> Iterator[Element]:
        for word in line.words:
            yield E("String", _place(word.box), CONTENT=_legal(word.text), WC=f"{word.confidence:.2f}")
            if not word.joined and word is not line.words[-1]:
                yield E("SP")

    return E("TextLine", _place(line.box), *parts())


def _place(box: Box) -> dict[str, str]:
    left, top, right, bottom = box
    return {"HPOS": str(left), "VPOS": str(top), "WIDTH": str(right - left), "HEIGHT": str(bottom - top)}


def _box(block: Block) -> Box:
    return enclosing(line.box for line in block)


def _legal(text: str) -> str:
    """A broken font can give a page characters that XML cannot hold."""
    return _NOT_XML.sub(UNKNOWN, text)


_FORMATS = {
    "text": (_text, "txt", "text/plain"),
    "hocr": (_hocr, "hocr", "text/vnd.hocr+html"),
    "alto": (_alto, "alto.xml", "application/xml"),
}
