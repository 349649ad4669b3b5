"""Finds the fields in Word's XML, and replaces them with their stored results (ECMA-376 part 1, section 17.16).

A simple field is one element around its result. A complex field is a sequence that may span paragraphs and hold other
fields: a `begin` mark, the instruction, a `separate` mark, the result and an `end` mark.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from ....formats.office.markup import has_ancestor, local_name, remove, replace
from .fields import WordField
from .page_fields import mark_for
from .wordml import attribute, qualified

_LINKED_REFERENCE = re.compile(r'\s*(?:PAGE|NOTE)?REF\s+"?(\w+).*\\h', re.IGNORECASE)

_FieldContent = list["etree.Element | XmlField"]


@dataclass(eq=False)
class XmlField(WordField):
    marks: list[etree.Element] = field(default_factory=list[etree.Element])
    code: _FieldContent = field(default_factory=_FieldContent)
    result: _FieldContent = field(default_factory=_FieldContent)

    def add(self, content: "etree.Element | XmlField") -> None:
        (self.result if self.has_result else self.code).append(content)
        if isinstance(content, XmlField):
            content.end()
        elif self.has_result:
            self.is_empty &= local_name(content) == "t" and not content.text
        elif local_name(content) in ("instrText", "delInstrText"):
            self.extend_instruction(content.text or "")


def fields_in(root: etree.Element) -> list[XmlField]:
    """Returns the fields, with inner ones before the field around them. A field that never ends is left out."""
    ended: list[XmlField] = []
    unfinished: list[XmlField] = []

    def begin(mark: etree.Element) -> None:
        parent = unfinished[-1] if unfinished else None
        unfinished.append(XmlField(parent, has_ancestor(mark, "hdr", "ftr"), attribute(mark, "instr"), marks=[mark]))

    def end() -> None:
        ended.append(unfinished.pop())
        if unfinished:
            unfinished[-1].add(ended[-1])

    for element in _run_content(root):
        name = local_name(element)
        mark = attribute(element, "fldCharType") if name == "fldChar" else ""
        if name == "fldSimple":
            begin(element)
            for content in _run_content(element):
                unfinished[-1].has_result = True
                unfinished[-1].add(content)
            end()
        elif mark == "begin":
            begin(element)
        elif unfinished and mark:
            unfinished[-1].marks.append(element)
            unfinished[-1].has_result |= mark == "separate"
            if mark == "end":
                end()
        elif unfinished:
            unfinished[-1].add(element)
    return ended


def keep_stored_results(root: etree.Element, link_style: str) -> bool:
    """Replaces fields with their stored results. Returns whether anything was changed.

    A cross-reference that is a link becomes a hyperlink, which LibreOffice exports only if it has a character style.
    """
    changed = [each for each in fields_in(root) if each.is_replaced or each.is_page_formula or _placeholder(each)]
    for each in changed:
        if mark := _placeholder(each):
            _set_result(each, mark)
            if each.is_page_formula:  # Newer versions of LibreOffice compute the others, and so drop the mark.
                _unwrap(each)
        elif each.is_page_formula:
            _set_instruction(each, "PAGE")
        elif link := _LINKED_REFERENCE.match(each.instruction):
            _set_instruction(each, f'HYPERLINK \\l "{link[1]}"')
            _set_style(each.result, link_style)
        else:
            _unwrap(each)
    return bool(changed)


def discard(content: _FieldContent) -> None:
    """Removes a field's code or result from the document, with the fields in it."""
    remaining = list(content)
    while remaining:
        if isinstance(each := remaining.pop(), XmlField):
            remaining += [*each.marks, *each.code, *each.result]
        else:
            remove(each)


def _run_content(root: etree.Element) -> Iterator[etree.Element]:
    for element in root.iterdescendants("{*}r", "{*}fldSimple"):
        if local_name(element) == "fldSimple":
            yield element
        else:
            yield from (child for child in element if local_name(child) != "rPr")


def _placeholder(each: XmlField) -> str:
    """Returns the mark for a page field, except in a text box: there it might not be found, and be printed."""
    if not (mark := mark_for(each)) or has_ancestor(each.marks[0], "txbxContent"):
        return ""
    return mark if _result_texts(each) else ""


def _result_texts(each: XmlField) -> list[etree.Element]:
    return [item for item in each.result if not isinstance(item, XmlField) and local_name(item) == "t"]


def _set_result(each: XmlField, text: str) -> None:
    for element in _result_texts(each):
        element.text, text = text, ""


def _unwrap(each: XmlField) -> None:
    if local_name(first := each.marks[0]) == "fldSimple":
        replace(first, [child for child in first if local_name(child) != "fldData"])
    else:
        _join_paragraphs(first, each.marks[1])
        discard([*each.marks, *each.code])


def _join_paragraphs(begin: etree.Element, separator: etree.Element) -> None:
    """Removes the paragraphs and tables within an instruction, such as the unused branch of an IF field."""
    first, last = (next(mark.iterancestors("{*}p"), None) for mark in (begin, separator))
    if first is None or last is None or first is last or first.getparent() is not last.getparent():
        return
    start = 1 if local_name(last[0]) == "pPr" else 0
    last[start:start] = [child for child in first if local_name(child) != "pPr"]
    while (previous := last.getprevious()) is not None:
        remove(previous)
        if previous is first:
            break


def _set_instruction(each: XmlField, instruction: str) -> None:
    if local_name(first := each.marks[0]) == "fldSimple":
        first.set(qualified("instr", first), instruction)
    discard([item for item in each.code if isinstance(item, XmlField)])
    for item in each.code:
        if not isinstance(item, XmlField) and item.text:
            item.text, instruction = instruction, ""


def _set_style(content: _FieldContent, style: str) -> None:
    for run in {item.getparent() for item in content if not isinstance(item, XmlField)}:
        if style and run is not None and run.find("{*}rPr/{*}rStyle") is None:
            if (properties := run.find("{*}rPr")) is None:
                run.insert(0, properties := etree.Element(qualified("rPr", run)))
            properties.insert(0, etree.Element(qualified("rStyle", run), {qualified("val", run): style}))
