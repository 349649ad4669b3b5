"""Reads the text of a .docx file."""

import re
from collections.abc import Iterator
from functools import cached_property

from lxml import etree

from ....formats.office.markup import has_ancestor, local_name, relationship_id
from ....formats.office.package import Package
from ..writer.docx_fields import XmlField, discard, fields_in
from ..writer.wordml import attribute, has_value_elsewhere, is_on, qualified
from .drawingml import graphics_text, remove_word_art
from .text import SYMBOL_FONTS, StoredText

_NOT_PRINTED = ("{*}Fallback", "{*}moveFrom", "{*}sectPrChange", "{*}rPrChange", "{*}phant")


def read_text(package: Package, main: str) -> StoredText:
    reader = _DocxTextReader(package, main)
    body = package.xml(main)
    reader.read(main, body)
    targets = package.related(main)
    for part in dict.fromkeys(targets.get(relationship_id(each), "") for each in _printed_headers(package, main, body)):
        if part:
            reader.read(part, package.xml(part))
    for kind in ("footnote", "endnote"):
        used = {attribute(reference, "id") for reference in body.iter(f"{{*}}{kind}Reference")}
        for part in package.related(main, f"{kind}s").values() if used else ():
            notes = package.xml(part)
            notes[:] = [note for note in notes.iterchildren(f"{{*}}{kind}") if attribute(note, "id") in used]
            reader.read(part, notes)
    return reader.text


def _printed_headers(package: Package, main: str, body: etree.Element) -> Iterator[etree.Element]:
    """Yields the references to the headers and footers that are printed wherever the pages happen to break."""
    settings = package.related(main, "settings").values()
    has_even_pages = any(b"evenAndOddHeaders" in package.read(part) for part in settings)
    for number, (section, has_second_page) in enumerate(_sections(body)):
        kinds = {"first" if is_on(section.find("{*}titlePg")) else "default"}
        if number and (has_even_pages or attribute(section.find("{*}type")) in ("continuous", "nextColumn")):
            continue
        if has_second_page and not has_even_pages:
            kinds.add("default")
        references = section.iterchildren("{*}headerReference", "{*}footerReference")
        yield from (each for each in references if attribute(each, "type") in kinds)


def _sections(body: etree.Element) -> Iterator[tuple[etree.Element, bool]]:
    """Yields the properties of each section, and whether it has text after a page break."""
    has_break = has_second_page = False
    for element in body.iter("{*}sectPr", "{*}br", "{*}t"):
        if local_name(element) == "sectPr":
            yield element, has_second_page
            has_break = has_second_page = False
        elif local_name(element) == "br":
            has_break |= attribute(element, "type") == "page" and not has_ancestor(element, "tbl", "txbxContent")
        else:
            has_second_page = has_break


class _DocxTextReader:
    def __init__(self, package: Package, main: str) -> None:
        self.text = StoredText()
        self._package, self._main = package, main

    def read(self, part: str, root: etree.Element) -> None:
        _remove_unprinted(root)
        self.text.shown += graphics_text(self._package, part, root)
        self._read_runs(root, is_hidden=False)

    def _read_runs(self, root: etree.Element, is_hidden: bool) -> None:
        for element in root.iterchildren("{*}*"):
            name = local_name(element)
            if name == "r":
                self._read_run(element, is_hidden)
            elif name == "p":
                style = attribute(element.find("{*}pPr/{*}pStyle")) if self._hidden_styles else ""
                self._read_runs(element, style in self._hidden_styles)
                self.text.add("\n")
            elif not name.endswith("Pr"):
                self._read_runs(element, is_hidden)

    def _read_run(self, run: etree.Element, is_hidden: bool) -> None:
        is_symbol = False
        for element in run.iterchildren("{*}*"):
            name = local_name(element)
            if name == "rPr":
                for setting in element.iterchildren("{*}rStyle", "{*}vanish", "{*}rFonts"):
                    if local_name(setting) == "vanish":
                        is_hidden = is_on(setting)
                    elif local_name(setting) == "rStyle":
                        is_hidden |= attribute(setting) in self._hidden_styles
                    else:
                        is_symbol = attribute(setting, "ascii").lower().startswith(SYMBOL_FONTS)
            elif name == "t" and not is_symbol:
                self.text.add(element.text or "", is_hidden)
                if str(run.tag).endswith("math}r"):  # An equation's symbols are placed one by one.
                    self.text.add(" ")
            elif name not in ("softHyphen", "lastRenderedPageBreak"):
                self.text.add(" ")
                if not is_hidden:
                    self._read_runs(element, is_hidden=False)  # A drawing may hold text boxes.

    @cached_property
    def _hidden_styles(self) -> set[str]:
        """The IDs of the styles that hide text. The empty ID stands for the default paragraph style."""
        hidden: set[str] = set()
        for part in self._package.related(self._main, "styles").values():
            if b"vanish" in self._package.read(part):
                for style in self._package.xml(part).iterchildren("{*}style"):
                    switch, base = style.find("{*}rPr/{*}vanish"), attribute(style.find("{*}basedOn"))
                    if is_on(switch) or (switch is None and base and base in hidden):
                        hidden.add(attribute(style, "styleId"))
                        if attribute(style, "default") == "1":
                            hidden.add("")
        return hidden


def _remove_unprinted(root: etree.Element) -> None:
    etree.strip_elements(root, *_NOT_PRINTED)
    if next(root.iter("{*}fldChar", "{*}fldSimple"), None) is not None:
        for field in fields_in(root):
            if field.keyword == "EQ":
                _expect_equation(field)
            discard(field.code if field.shows_result else field.code + field.result)
    for control in list(filter(has_value_elsewhere, root.iter("{*}sdt"))):
        control.clear()
    remove_word_art(root)


def _expect_equation(field: XmlField) -> None:
    """Expects the arguments of an old equation such as `EQ \\f(12,34)`, since LibreOffice draws only some kinds."""
    arguments = re.sub(r"\\[a-zA-Z]+ ?\d*|[(),;]", " ", field.instruction.partition("(")[2])
    field.marks[0].addnext(text := etree.Element(qualified("t", field.marks[0])))
    text.text = arguments
