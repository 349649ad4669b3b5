"""Converts presentation MathML to nodes that map one to one to Typst's math functions. TeX becomes MathML first."""

import unicodedata

from latex2mathml import converter, exceptions

from ......model import xml
from ......model.failure import Fault
from ......model.xml import Element
from .....formats.xml_elements import children, has_text, local_name
from .nodes import Node, node

_OPENING, _CLOSING = tuple("([{⟨⌊⌈"), tuple(")]}⟩⌋⌉")
_INVISIBLE = dict.fromkeys(range(0x2061, 0x2065))
_ACCENTS = {
    **dict.fromkeys("^ˆ", "\N{COMBINING CIRCUMFLEX ACCENT}"),
    **dict.fromkeys("~˜∼", "\N{COMBINING TILDE}"),
    **dict.fromkeys("˙.", "\N{COMBINING DOT ABOVE}"),
    "→": "\N{COMBINING RIGHT ARROW ABOVE}",
    "¨": "\N{COMBINING DIAERESIS}",
    "´": "\N{COMBINING ACUTE ACCENT}",
    "`": "\N{COMBINING GRAVE ACCENT}",
    "ˇ": "\N{COMBINING CARON}",
    "˘": "\N{COMBINING BREVE}",
}
_BRACES = ("⏞", "︷", "⏟", "︸")
_LINES = ("¯", "‾", "―", "_", "\u0304", "\u0305", "\u0332")
_SLOTS = {
    "msub": ("b",),
    "msup": ("t",),
    "msubsup": ("b", "t"),
    "munder": ("b",),
    "mover": ("t",),
    "munderover": ("b", "t"),
}
_TEX_ERRORS = [each for each in vars(exceptions).values() if isinstance(each, type) and issubclass(each, Exception)]
"""latex2mathml's errors have no common base class. It also raises several built-in ones for a malformed formula."""


def from_tex(source: str) -> Element | None:
    """Returns the formula as MathML, or None if it is malformed or is TeX that the converter does not understand."""
    try:
        return xml.parse(converter.convert(source).encode(), "A formula")
    except (*_TEX_ERRORS, StopIteration, LookupError, TypeError, ValueError, RecursionError, Fault):
        return None


def convert(element: Element) -> Node:
    tag = local_name(element)
    inner = [child for child in children(element) if not local_name(child).startswith("annotation")]
    if not inner or tag in ("mi", "mn", "mo", "mtext", "ms") or has_text(element):
        return _styled(_token(tag, element), element)
    if tag == "mtable":
        return node("table", rows=[list(map(convert, _cells(row))) for row in inner])
    parts = list(map(convert, inner))
    match tag, len(parts):
        case "mfrac", 2:
            return node("frac" if element.get("linethickness", "1").strip("0.pxtem") else "stack", parts)
        case "mroot", 2:
            return node("root", parts)
        case "mover" | "munder", 2 if marked := _with_mark(tag.removeprefix("m"), parts[0], _text(inner[1])):
            return marked
        case _, count if tag in _SLOTS and count == 1 + len(_SLOTS[tag]):
            return node("scripts" if tag.startswith("msu") else "limits", parts, slots=_SLOTS[tag])
        case "mmultiscripts", _:
            return _multiscripts(list(map(local_name, inner)), parts)
        case "mfenced", _:
            return _fenced(element, parts)
        case "msqrt" | "mphantom", _:
            return node(tag.removeprefix("m"), parts)
        case _:
            return _styled(_row([_text(child) if local_name(child) == "mo" else "" for child in inner], parts), element)


def _cells(row: Element) -> list[Element]:
    return children(row) if local_name(row).endswith("tr") and not has_text(row) else [row]


def _with_mark(side: str, base: Node, mark: str) -> Node | None:
    """Returns the base with a line, brace or accent `over` or `under` it, or None if the mark is none of these."""
    if mark in _LINES:
        return node(f"{side}line", [base])
    if mark in _BRACES:
        return node(f"{side}brace", [base])
    if side == "over" and (mark in _ACCENTS or _is_combining(mark)):
        return node("accent", [base], mark=_ACCENTS.get(mark, mark))
    return None


def _fenced(element: Element, parts: list[Node]) -> Node:
    """Converts <mfenced>. Its last separator is repeated as often as needed."""
    separators = "".join(element.get("separators", ",").split())
    inner = parts[:1]
    for index, part in enumerate(parts[1:]):
        inner += [_operator(separators[index : index + 1] or separators[-1:]), part]
    return node("fenced", [_operator(element.get("open", "(")), *inner, _operator(element.get("close", ")"))])


def _row(operators: list[str], parts: list[Node]) -> Node:
    """Pairs the brackets, so that each pair grows to fit its content. One that is never closed holds all the rest."""
    if len(parts) > 2 and operators[0] == operators[-1] in ("|", "‖") and operators.count(operators[0]) == 2:
        return node("fenced", parts)
    levels: list[list[Node]] = [[]]
    for operator, part in zip(operators, parts, strict=True):
        if operator in _OPENING:
            levels[-1].append(fenced := node("fenced"))
            levels.append(fenced["c"])
        levels[-1].append(part)
        if operator in _CLOSING and len(levels) > 1:
            levels.pop()
    return levels[0][0] if len(levels[0]) == 1 else node("row", levels[0])


def _token(tag: str, element: Element) -> Node:
    text = _text(element)
    if tag == "mspace":
        return node("wide" if element.get("width", "0")[:1] in "123456789" else "space")
    if tag == "mo":
        return _operator(text)
    if tag == "mi" and len(text) == 1:
        return node("symbol", [text])
    if tag == "mi" and text.isalpha():
        return node("name", [text])
    return (element.text or "") if tag == "mtext" and not len(element) else text


def _operator(text: str) -> Node:
    if len(text) == 1 and not text.isalpha():
        return node("symbol", [{"-": "−", "'": "′", "*": "∗"}.get(text, text)])
    return node("name", [text]) if text else ""


def _multiscripts(tags: list[str], parts: list[Node]) -> Node:
    cut = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
    after, before = parts[1:cut], parts[cut + 1 :]
    corners = [node("row", side[start::2]) for side in (after, before) for start in (0, 1)]
    return node("scripts", [parts[0], *corners], slots=("br", "tr", "bl", "tl"))


def _styled(content: Node, element: Element) -> Node:
    variant = element.get("mathvariant")
    return node("variant", [content], variant=variant) if variant else content


def _text(element: Element) -> str:
    return " ".join("".join(element.itertext()).translate(_INVISIBLE).split())


def _is_combining(text: str) -> bool:
    return len(text) == 1 and unicodedata.combining(text) > 0
