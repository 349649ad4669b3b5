"""Reads the text of an OpenDocument file (OpenDocument 1.3, part 3)."""

import posixpath
from contextlib import suppress

from lxml import etree

from .....model.failure import Fault
from ....formats.office.markup import CHART, DRAW, HREF, ODF_MANIFEST, OFFICE, PRESENTATION, STYLE, TABLE, TEXT
from ....formats.office.package import Package
from .text import StoredText

_PARAGRAPHS = {f"{TEXT}p", f"{TEXT}h"}
_INLINE = {f"{TEXT}{name}" for name in ("span", "a", "meta", "ruby-base", "soft-page-break")}
_NOT_PRINTED = {
    *(f"{OFFICE}{name}" for name in ("annotation", "forms", "binary-data", "change-info")),
    *(f"{TEXT}{name}" for name in ("tracked-changes", "number", "note-citation", "hidden-text", "script")),
    *(f"{TEXT}{name}" for name in ("page-number", "page-count", "page-continuation", "page-variable-get", "chapter")),
    f"{TABLE}covered-table-cell",
    f"{PRESENTATION}notes",
    f"{DRAW}image",
}
_STYLE_NAMES = (f"{TEXT}style-name", f"{DRAW}style-name")
_HIDING = {
    (f"{TEXT}display", "none"),
    (f"{TEXT}is-hidden", "true"),
    (f"{STYLE}display", "false"),
    (f"{PRESENTATION}visibility", "hidden"),
}


def read_package(package: Package) -> StoredText:
    if b"encryption-data" in package.read(ODF_MANIFEST):
        return StoredText()
    roots = [package.xml(name) for name in ("styles.xml", "content.xml") if name in package]
    return _OdfTextReader(roots, package).text


def read_flat(root: etree.Element) -> StoredText:
    return _OdfTextReader([root], None).text


class _OdfTextReader:
    def __init__(self, roots: list[etree.Element], package: Package | None) -> None:
        self.text = StoredText()
        self._package = package
        self._hidden_styles: set[str | None] = set()
        styles = [style for root in roots for style in root.iterfind(f"*/{STYLE}style")]
        for style in styles:
            if any(map(_hides, style)) or style.get(f"{STYLE}parent-style-name") in self._hidden_styles:
                self._hidden_styles.add(style.get(f"{STYLE}name", ""))
        fontwork = f"*[@{DRAW}fontwork-style]"
        self._fontwork_styles = {
            style.get(f"{STYLE}name")
            for style in styles
            if any(each.get(f"{DRAW}fontwork-style") != "none" for each in style.iterfind(fontwork))
        }
        for root in roots:
            for body in root.iterchildren(f"{OFFICE}body"):
                if body.find(f"{OFFICE}spreadsheet") is not None:
                    continue  # A workbook is checked against its loaded cells.
                self._read(body, in_paragraph=False, is_hidden=False)
                if body.find(f"{OFFICE}text") is not None:
                    self._read_headers(roots, styles)

    def _read(self, element: etree.Element, in_paragraph: bool, is_hidden: bool) -> None:
        # Text counts only in a paragraph: the titles of shapes and the templates of indexes are not printed.
        tag = str(element.tag)
        if tag == f"{DRAW}object" and not is_hidden:
            self._read_object(element)
            return
        if tag in _NOT_PRINTED or (tag.startswith(DRAW) and self._is_fontwork(element)):
            return
        is_paragraph = tag in _PARAGRAPHS
        in_paragraph = is_paragraph or (in_paragraph and tag.startswith(TEXT))
        is_hidden = is_hidden or self._is_hidden(element)
        if is_hidden and tag == f"{DRAW}page":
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
        """Returns whether the shape's letters are drawn as outlines, which are not text in the PDF."""
        has_path = shape.find(f"{DRAW}enhanced-geometry[@{DRAW}text-path='true']") is not None
        return has_path or shape.get(f"{DRAW}style-name") in self._fontwork_styles

    def _read_object(self, element: etree.Element) -> None:
        """Reads the symbols of an embedded equation, or the titles of an embedded chart."""
        member = posixpath.normpath(posixpath.join(element.get(HREF, "").lstrip("#"), "content.xml"))
        if element.get(HREF) and self._package and member in self._package:
            with suppress(Fault):  # The page shows the stored picture of a damaged object.
                element = self._package.xml(member)
        for each in element.iter("{*}mi", "{*}mn", "{*}mtext", f"{CHART}title"):
            self.text.add(" ".join(map(str, each.itertext())) + "\n")

    def _read_headers(self, roots: list[etree.Element], styles: list[etree.Element]) -> None:
        """Reads the first page's header and footer, which are certain only if all pages have the standard style."""
        if any(style.get(f"{STYLE}master-page-name", "") not in ("", "Standard") for style in styles):
            return
        for page in roots[0].iterfind(f"{OFFICE}master-styles/*[@{STYLE}name='Standard']"):
            for kind in ("header", "footer"):
                for area in (page.findall(f"{{*}}{kind}-first") or page.findall(f"{STYLE}{kind}"))[:1]:
                    if not _hides(area):
                        self._read(area, in_paragraph=False, is_hidden=False)


def _hides(element: etree.Element) -> bool:
    return not _HIDING.isdisjoint(element.items())
