"""The operation `transcribe`, which writes a PDF's digital and recognised text as plain text, hOCR or ALTO."""

import math
import re
from typing import BinaryIO

from lxml import etree
from lxml.builder import E

from ....model.document import Document, Finding
from ....model.function import Work
from ....model.xml import Element
from ...formats.pdf.opening import open_cached
from ...formats.pdf.undecodable_text import UNKNOWN
from ...formats.words.page import Block, Box, PageWords, TextLine, bounding_box, iter_words, load_words
from . import TranscribeParams
from .digital_text import combine_lines, combine_words

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _PageSource:
    """Loads a document's pages one at a time, and records which of them have undecodable characters."""

    def __init__(self, document: Document, work: Work) -> None:
        self.numbers = document.page_numbers
        self.undecodable: list[int] = []
        self._document = document
        self._work = work
        self._pdf = open_cached(document, work)

    def words(self, number: int) -> PageWords:
        page = combine_words(self._pdf[number - 1], load_words(self._document, number, self._work))
        if any(UNKNOWN in word.text for word in iter_words(page.blocks)):
            self.undecodable.append(number)
        return page

    def lines_by_block(self, number: int) -> list[list[str]]:
        blocks = combine_lines(self._pdf[number - 1], load_words(self._document, number, self._work))
        if any(UNKNOWN in line for block in blocks for line in block):
            self.undecodable.append(number)
        return blocks


def transcribe(document: Document, params: TranscribeParams, work: Work) -> Document:
    write, extension, media_type = _FORMATS[params.format]
    source, path = _PageSource(document, work), work.scratch / "transcript"
    with path.open("wb") as file:
        write(source, file)
    result = document.derive(f"{document.stem}.{extension}", work.keep(path), media_type=media_type)
    if source.undecodable:
        result = result.with_findings(_undecodable_finding(document.name, source.undecodable))
    return result.with_facts(confidence=document.facts.get("confidence", 1.0))


def _undecodable_finding(name: str, numbers: list[int]) -> Finding:
    where = f"page {numbers[0]}" if len(numbers) == 1 else f"{len(numbers)} pages from page {numbers[0]} on"
    message = f"'{name}' does not say what some of its characters are, on {where}. They are given as U+FFFD."
    return Finding("text-undecodable", message)


def _write_text(source: _PageSource, file: BinaryIO) -> None:
    """Writes an empty line between blocks, and a form feed between pages."""
    for index, number in enumerate(source.numbers):
        blocks = ("".join(f"{line}\n" for line in block) for block in source.lines_by_block(number))
        file.write(b"\f" if index else b"")
        file.write("\n".join(blocks).encode(errors="replace"))


def _write_hocr(source: _PageSource, file: BinaryIO) -> None:
    system = E.meta(name="ocr-system", content="Oakgall")
    capabilities = E.meta(name="ocr-capabilities", content="ocr_page ocr_par ocr_line ocrx_word ocrp_wconf")
    with etree.xmlfile(file, encoding="UTF-8") as xml:
        xml.write_declaration(doctype="<!DOCTYPE html>")
        with xml.element("html", nsmap={None: "http://www.w3.org/1999/xhtml"}):
            # The empty string gives the title an end tag, which HTML parsers need.
            xml.write(E.head(E.title(""), E.meta(charset="utf-8"), system, capabilities), pretty_print=True)
            with xml.element("body"):
                for number in source.numbers:
                    xml.write("\n", _hocr_page(source.words(number), number))


def _hocr_page(page: PageWords, number: int) -> Element:
    dpi = round(72 / math.hypot(*page.placement[:2]))
    blocks = (_hocr_element("p", "ocr_par", _block_box(block), "", *map(_hocr_line, block)) for block in page.blocks)
    properties = f"; ppageno {number - 1}; scan_res {dpi} {dpi}"
    return _hocr_element("div", "ocr_page", (0, 0, page.width, page.height), properties, "\n", *blocks)


def _hocr_line(line: TextLine) -> Element:
    parts: list[Element | str] = []
    for word in line.words:
        properties = f"; x_wconf {round(100 * word.confidence)}"
        element = _hocr_element("span", "ocrx_word", word.box, properties, _xml_safe(word.text))
        parts += [element, "" if word.joined else " "]
    return _hocr_element("span", "ocr_line", line.box, "", *parts, "\n")


def _hocr_element(tag: str, kind: str, box: Box, properties: str, *content: Element | str) -> Element:
    return E(tag, {"class": kind, "title": f"bbox {' '.join(map(str, box))}{properties}"}, *content)


def _write_alto(source: _PageSource, file: BinaryIO) -> None:
    with etree.xmlfile(file, encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element("alto", nsmap={None: "http://www.loc.gov/standards/alto/ns-v4#"}):
            xml.write("\n", E.Description(E.MeasurementUnit("pixel")), "\n")
            with xml.element("Layout"):
                for number in source.numbers:
                    xml.write(_alto_page(source.words(number), number), pretty_print=True)


def _alto_page(page: PageWords, number: int) -> Element:
    blocks = (
        E("TextBlock", _alto_position(_block_box(block)), *map(_alto_line, block), ID=f"page{number}_block{index}")
        for index, block in enumerate(page.blocks, 1)
    )
    space = E("PrintSpace", _alto_position((0, 0, page.width, page.height)), *blocks)
    size = {"WIDTH": str(page.width), "HEIGHT": str(page.height)}
    return E("Page", size, space, ID=f"page{number}", PHYSICAL_IMG_NR=str(number))


def _alto_line(line: TextLine) -> Element:
    element = E("TextLine", _alto_position(line.box))
    for word in line.words:
        element.append(E("String", _alto_position(word.box), CONTENT=_xml_safe(word.text), WC=f"{word.confidence:.2f}"))
        if not word.joined and word is not line.words[-1]:
            element.append(E("SP"))
    return element


def _alto_position(box: Box) -> dict[str, str]:
    left, top, right, bottom = box
    return {"HPOS": str(left), "VPOS": str(top), "WIDTH": str(right - left), "HEIGHT": str(bottom - top)}


def _block_box(block: Block) -> Box:
    return bounding_box(line.box for line in block)


def _xml_safe(text: str) -> str:
    """Replaces the characters that XML does not allow. A broken font can produce them."""
    return _NOT_XML.sub(UNKNOWN, text)


_FORMATS = {
    "text": (_write_text, "txt", "text/plain"),
    "hocr": (_write_hocr, "hocr", "text/vnd.hocr+html"),
    "alto": (_write_alto, "alto.xml", "application/xml"),
}
