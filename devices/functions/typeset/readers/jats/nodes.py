"""The nodes that the article reader gives to the template. A node is a string, or `{"k": kind, "c": children, …}`."""

from collections.abc import Iterable
from typing import Any

from ......model.xml import Element

Node = str | dict[str, Any]
Nodes = list[Node]

FACES = ("italic", "bold", "sup", "sub", "sc", "underline", "overline", "strike", "monospace")
_INLINE = {*FACES, "link", "xref", "math", "footnote", "anchor", "icon"}


def node(kind: str, children: Iterable[Node] = (), **attributes: Any) -> dict[str, Any]:
    return {"k": kind, "c": list(children), **attributes}


def take(parent: Element, path: str) -> list[Element]:
    """Removes and returns the elements at `path`, so that the tree holds only what has not been converted yet."""
    return [cut(element) for element in parent.findall(path)]


def cut(element: Element) -> Element:
    parent, before = element.getparent(), element.getprevious()
    assert parent is not None
    tail = " " if element.tail and element.tail.isspace() else element.tail or ""
    if before is None:
        parent.text = (parent.text or "") + tail
    else:
        before.tail = (before.tail or "") + tail
    parent.remove(element)
    element.tail = None
    return element


def text_of(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())


def joined(parts: Iterable[Nodes], separator: Node) -> Nodes:
    nodes: Nodes = []
    for part in filter(None, parts):
        nodes += [separator, *part] if nodes else part
    return nodes


def tidy(nodes: Nodes) -> Nodes:
    """Joins adjacent strings, and removes the spaces at both ends and beside blocks, which Typst would print."""
    merged: Nodes = []
    for each in nodes:
        if isinstance(each, str) and merged and isinstance(last := merged[-1], str):
            merged[-1] = last + (each.lstrip(" ") if last.endswith(" ") else each)
        else:
            merged.append(each)
    for index, each in enumerate(merged):
        if isinstance(each, str):
            each = each.lstrip(" ") if index == 0 or not _is_inline(merged[index - 1]) else each
            merged[index] = each.rstrip(" ") if index + 1 == len(merged) or not _is_inline(merged[index + 1]) else each
    return [each for each in merged if each]


def _is_inline(each: Node) -> bool:
    return isinstance(each, str) or each["k"] in _INLINE


def as_blocks(nodes: Nodes) -> Nodes:
    return [node("p", nodes)] if nodes and all(map(_is_inline, nodes)) else nodes
