"""The text of an OpenDocument file (OpenDocument 1.3, part 3)."""

import posixpath
from contextlib import suppress

from lxml import etree

from ....model.failure import Fault
from ...formats.office.package import Package
from .text import Text

_URN = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
OFFICE, TEXT, STYLE, TABLE = (_URN % name for name in ("office", "text", "style", "table"))
_DRAW, _PRESENTATION = _URN % "drawing", _URN % "presentation"
HREF = "{http://www.w3.org/1999/xlink}href"

_PARAGRAPHS = {f"{TEXT}p", f"{TEXT}h"}
_INLINE = {f"{TEXT}{name}" for name in ("span", "a", "meta", "ruby-base", "soft-page-break")}
_NOT_PRINTED = {
    *(f"{OFFICE}{name}" for name in ("annotation", "forms", "binary-data", "change-info")),
    *(f"{TEXT}{name}" for name in ("tracked-changes", "number", "note-citation", "hidden-text", "script")),
    *(f"{TEXT}{name}" for name in ("page-number", "page-count", "page-continuation", "page-variable-get", "chapter")),
    f"{TABLE}covered-table-cell",
    f"{_PRESENTATION}notes",
    f"{_DRAW}image",
}
_STYLE_NAMES = (f"{TEXT}style-name", f"{_DRAW}style-name")
_HIDING = {
    (f"{TEXT}display", "none"),
    (f"{TEXT}is-hidden", "true"),
    (f"{STYLE}display", "false"),
    (f"{_PRESENTATION}visibility", "hidden"),
}


def read_package(package: Package) -> Text:
    if any(b"encryption-data" in package.read(name) for name in package.names(r"META-INF/manifest\.xml")):
        return Text()
    roots = [package.xml(name) for name in ("styles.xml", "content.xml") if name in package]
    return _Reader(roots, package).text


def read_flat(root: etree.Element) -> Text:
    return _Reader([root], None).text


class _Reader:
    def __init__(self, roots: list[etree.Element], package: Package | None) -> None:
        self.text = Text()
        self._package = package
        self._hidden_styles: set[str | None] = set()
        styles = [style for root in roots for style in root.iterfind(f"*/{STYLE}style")]
        for style in styles:
            if any(map(_hides, style)) or style.get(f"{STYLE}parent-style-name") in self._hidden_styles:
                self._hidden_styles.add(style.get(f"{STYLE}name", ""))
        fontwork = f"*[@{_DRAW}fontwork-style]"
        self._fontwork_styles = {
            style.get(f"{STYLE}name")
            for style in styles
            if any(each.get(f"{_DRAW}fontwork-style") != "none" for each in style.iterfind(fontwork))
        }
        for root in roots:
            for body in root.iterchildren(f"{OFFICE}body"):
                if body.find(f"{OFFICE}spreadsheet") is not None:
                    continue  # A workbook is checked against its loaded cells.
                self._read(body, in_paragraph=False, is_hidden=False)
                if body.find(f"{OFFICE}text") is not None:
                    self._read_headers(roots, styles)

    def _read(self, element: etree.Element, in_paragraph: bool, is_hidden: bool) -> None:
        """Text counts only in a paragraph: the titles of shapes and the templates of indexes are not printed."""
        tag = str(element.tag)
        if tag == f"{_DRAW}object" and not is_hidden:
            self._read_object(element)
            return
        if tag in _NOT_PRINTED or (tag.startswith(_DRAW) and self._is_fontwork(element)):
            return
        is_paragraph = tag in _PARAGRAPHS
        in_paragraph = is_paragraph or (in_paragraph and tag.startswith(TEXT))
        is_hidden = is_hidden or self._is_hidden(element)
        if is_hidden and tag == f"{_DRAW}page":
            return  # Hidden slides have a finding of their own.
        if in_paragraph and element.text:
            self.text.add(element.text, is_hidden)
        for child in element:
            if in_paragraph and child.tag not in _INLINE:
                self.text.add(" ")
            self._read(child, in_paragraph, is_hidden)
            if in_paragraph and child.tail:
                self.text.add(child.tail if child.tag in _INLINE else f" {child.tail}", is_hidden)
        if is_paragraph:
            self.text.add("\n")

    def _is_hidden(self, element: etree.Element) -> bool:
        if self._hidden_styles and any(element.get(name) in self._hidden_styles for name in _STYLE_NAMES):
            return True
        return _hides(element) or any(map(_hides, element.iterchildren(f"{TEXT}hidden-paragraph")))

    def _is_fontwork(self, shape: etree.Element) -> bool:
        """Its letters are drawn as shapes, so the PDF does not have them as text."""
        has_path = shape.find(f"{_DRAW}enhanced-geometry[@{_DRAW}text-path='true']") is not None
        return has_path or shape.get(f"{_DRAW}style-name") in self._fontwork_styles

    def _read_object(self, element: etree.Element) -> None:
        """Of an embedded object, the symbols of an equation and the titles of a chart."""
        member = posixpath.normpath(posixpath.join(element.get(HREF, "").lstrip("#"), "content.xml"))
        if element.get(HREF) and self._package and member in self._package:
            with suppress(Fault):  # The page shows the stored picture of a damaged object.
                element = self._package.xml(member)
        for each in element.iter("{*}mi", "{*}mn", "{*}mtext", _URN % "chart" + "title"):
            self.text.add(" ".join(map(str, each.itertext())) + "\n")

    def _read_headers(self, roots: list[etree.Element], styles: list[etree.Element]) -> None:
        """Only if every page is of the standard style is it certain which header and footer the first page has."""
        if any(style.get(f"{STYLE}master-page-name", "") not in ("", "Standard") for style in styles):
            return
        for page in roots[0].iterfind(f"{OFFICE}master-styles/*[@{STYLE}name='Standard']"):
            for kind in ("header", "footer"):
                for area in (page.findall(f"{{*}}{kind}-first") or page.findall(f"{STYLE}{kind}"))[:1]:
                    if not _hides(area):
                        self._read(area, in_paragraph=False, is_hidden=False)


def _hides(element: etree.Element) -> bool:
    return not _HIDING.isdisjoint(element.items())
