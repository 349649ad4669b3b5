"""Presentation MathML as nodes that map one to one to Typst's math functions."""

import unicodedata
from typing import Any

from .....model.xml import Element
from ..elements import has_text, local

Node = str | dict[str, Any]

_OPENING, _CLOSING = tuple("([{⟨⌊⌈"), tuple(")]}⟩⌋⌉")
_INVISIBLE = dict.fromkeys(range(0x2061, 0x2065))
_ACCENTS = dict(
    zip("^ˆ~˜∼→˙.¨´`ˇ˘", "\u0302\u0302\u0303\u0303\u0303\u20d7\u0307\u0307\u0308\u0301\u0300\u030c\u0306", strict=True)
)
_RULES = ("¯", "‾", "―", "_", "\u0304", "\u0305", "\u0332")
_SLOTS = {
    "msub": ("b",),
    "msup": ("t",),
    "msubsup": ("b", "t"),
    "munder": ("b",),
    "mover": ("t",),
    "munderover": ("b", "t"),
}


def convert(element: Element) -> Node:
    tag = local(element)
    children = [child for child in element if local(child) and not local(child).startswith("annotation")]
    if not children or tag in ("mi", "mn", "mo", "mtext", "ms") or has_text(element):
        return _token(tag, element)
    if tag == "mtable":
        rows = (
            list(filter(local, row)) if local(row).endswith("tr") and not has_text(row) else [row] for row in children
        )
        return {"k": "table", "rows": [[convert(cell) for cell in row] for row in rows]}
    parts = [convert(child) for child in children]
    match tag, parts:
        case "mfrac", [_, _]:
            return {"k": "stack" if element.get("linethickness", "1").strip("0.pxtem") == "" else "frac", "c": parts}
        case "mroot", [_, _]:
            return {"k": "root", "c": parts}
        case "mover" | "munder", [base, _] if (mark := _text(children[1])) in _RULES:
            return {"k": "overline" if tag == "mover" else "underline", "c": [base]}
        case "mover", [base, _] if (mark := _text(children[1])) in _ACCENTS or _is_combining(mark):
            return {"k": "accent", "c": [base], "mark": _ACCENTS.get(mark, mark)}
        case "mover" | "munder", [base, _] if (mark := _text(children[1])) in ("⏞", "︷", "⏟", "︸"):
            return {"k": "overbrace" if tag == "mover" else "underbrace", "c": [base]}
        case _, _ if len(_SLOTS.get(tag, ())) == len(parts) - 1 > 0:
            return {"k": "scripts" if tag.startswith("msu") else "limits", "c": parts, "slots": _SLOTS[tag]}
        case "mmultiscripts", _:
            return _multiscripts([local(child) for child in children], parts)
        case "mfenced", _:
            separators = "".join(element.get("separators", ",").split())
            inner = parts[:1]
            for index, part in enumerate(parts[1:]):
                inner += [_operator(separators[index : index + 1] or separators[-1:]), part]
            ends = _operator(element.get("open", "(")), _operator(element.get("close", ")"))
            return {"k": "fenced", "c": [ends[0], *inner, ends[1]]}
        case "msqrt" | "mphantom", _:
            return {"k": tag[1:], "c": parts}
        case _:
            return _styled(_row([_text(child) if local(child) == "mo" else "" for child in children], parts), element)


def _row(operators: list[str], parts: list[Node]) -> Node:
    """Pairs the brackets, so that each grows to fit what it holds. One that is never closed holds the rest."""
    if len(parts) > 2 and operators[0] == operators[-1] in ("|", "‖") and operators.count(operators[0]) == 2:
        return {"k": "fenced", "c": parts}
    levels: list[list[Node]] = [[]]
    for operator, part in zip(operators, parts, strict=True):
        if operator in _OPENING:
            levels.append([])
            levels[-2].append({"k": "fenced", "c": levels[-1]})
        levels[-1].append(part)
        if operator in _CLOSING and len(levels) > 1:
            levels.pop()
    return levels[0][0] if len(levels[0]) == 1 else {"k": "row", "c": levels[0]}


def _token(tag: str, element: Element) -> Node:
    text = _text(element)
    if tag == "mspace":
        return {"k": "wide" if element.get("width", "0")[:1] in "123456789" else "space", "c": []}
    if tag == "mo":
        return _styled(_operator(text), element)
    if tag == "mi" and len(text) == 1:
        return _styled({"k": "symbol", "c": [text]}, element)
    if tag == "mi" and text.isalpha():
        return _styled({"k": "name", "c": [text]}, element)
    return _styled((element.text or "") if tag == "mtext" and not len(element) else text, element)


def _operator(text: str) -> Node:
    if len(text) == 1 and not text.isalpha():
        return {"k": "symbol", "c": [{"-": "−", "'": "′", "*": "∗"}.get(text, text)]}
    return {"k": "name", "c": [text]} if text else ""


def _multiscripts(tags: list[str], parts: list[Node]) -> Node:
    cut = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
    after, before = parts[1:cut], parts[cut + 1 :]
    corners = [{"k": "row", "c": side[start::2]} for side in (after, before) for start in (0, 1)]
    return {"k": "scripts", "c": [parts[0], *corners], "slots": ("br", "tr", "bl", "tl")}


def _styled(node: Node, element: Element) -> Node:
    variant = element.get("mathvariant")
    return {"k": "variant", "c": [node], "variant": variant} if variant else node


def _text(element: Element) -> str:
    return " ".join("".join(element.itertext()).translate(_INVISIBLE).split())


def _is_combining(text: str) -> bool:
    return len(text) == 1 and unicodedata.combining(text) > 0
