"""Walks through an invoice's XML once, and puts each value under its term, or else under the key `other`."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ....model.xml import Element
from ..xml_elements import invalid_content, local_name, own_text
from . import other_values
from .syntax import InvoiceSyntax, syntax_of
from .terms import INVOICE, PARTIES, ZUGFERD_1, Term
from .values import Group, ValueFormatter

_REQUIRED = {
    "": ("number", "date", "seller", "buyer", "payable"),
    "lines": ("amount",),
    "adjustments": ("amount",),
}
_WITH_OWN_OTHER = {
    *("lines", "parts", "adjustments", "price-adjustments", "taxes", "payments", "payment-terms", "enclosures"),
    *(party.name for party in PARTIES),
}
"""The groups that have a key `other`. In all remaining groups, such values go to the enclosing group."""


@dataclass
class _PathNode:
    """A node in the tree of all the terms' paths. With this tree, one walk through the XML finds every term."""

    name: str = ""
    """The term that this element holds, if any."""
    kind: str = ""
    group: "_PathNode | None" = None
    """If the term is a group, the tree of the group's own terms."""
    attributes: dict[str, str] = field(default_factory=dict[str, str])
    children: dict[str, "_PathNode"] = field(default_factory=dict[str, "_PathNode"])


def collect_values(root: Element, formatter: ValueFormatter, *, strict: bool) -> Group:
    syntax = syntax_of(root)
    return _Collector(formatter, strict, syntax).group(root, _path_tree(INVOICE, syntax), "")


@cache
def _path_tree(terms: tuple[Term, ...], syntax: InvoiceSyntax) -> _PathNode:
    top, renamed = _PathNode(), ZUGFERD_1 if syntax == "zugferd-1" else {}
    for term in terms:
        name, _, kind = term.name.partition(":")
        for alternative in filter(None, (term.ubl if syntax == "ubl" else term.cii).split("|")):
            path, _, attribute = alternative.partition("@")
            node = top
            for tag in path.split("/") if path != "." else ():
                node = node.children.setdefault(renamed.get(tag, tag), _PathNode())
            if attribute:
                node.attributes[attribute] = name
            else:
                node.name, node.kind = name, kind or "text"
                node.group = top if kind == "nested" else _path_tree(term.terms, syntax) if term.terms else None
    return top


class _Collector:
    def __init__(self, formatter: ValueFormatter, strict: bool, syntax: InvoiceSyntax) -> None:
        self._formatter = formatter
        self._strict = strict
        # ZUGFeRD 1 has lines that are only text, and need not state the amount due.
        self._required = {"": ("number", "date", "seller", "buyer")} if syntax == "zugferd-1" else _REQUIRED

    def group(self, element: Element, tree: _PathNode, name: str) -> Group:
        group: Group = {}
        if rest := self._collect(element, tree, group):
            group["other"] = rest
        if self._strict and group.get("status") not in ("GROUP", "INFORMATION"):
            for required in self._required.get(name, ()):
                if required not in group:
                    paths = " or ".join(_paths(tree, required))
                    raise invalid_content(element, f"the {required} ({paths}) is missing")
        return group

    def _collect(self, element: Element, node: _PathNode, into: Group) -> list[Group]:
        """Fills `into` with the terms in the element, and returns the entries for everything else in it."""
        if node.name and not self._store_value(element, node, into):
            return other_values.entries_for(element, self._formatter)
        for attribute, name in node.attributes.items():
            if value := element.get(attribute, "").strip():
                into.setdefault(name, value)
        if node.name:
            return []
        rest = other_values.value_entry(element, text, self._formatter) if (text := own_text(element)) else []
        for child in element:
            if not (name := local_name(child)):
                continue
            if not (inner := node.children.get(name)):
                rest += other_values.entries_for(child, self._formatter)
            elif inner.group:
                into.setdefault(inner.name, []).append(group := self.group(child, inner.group, inner.name))
                if inner.name not in _WITH_OWN_OTHER:
                    rest += other_values.nest_under(child, group.pop("other", []))
            elif found := self._collect(child, inner, into):
                rest += found if inner.name else other_values.nest_under(child, found)
        return rest

    def _store_value(self, element: Element, node: _PathNode, into: Group) -> bool:
        """Returns whether the element's value is now in the group. Only a text or an id can hold several values."""
        text = (" ".join(element.itertext()) if len(element) else element.text or "").strip()
        if not text or node.kind == "unprinted":
            return True
        try:
            value: Any = getattr(self._formatter, node.kind)(text, element)
        except ValueError as error:
            if self._strict:
                raise invalid_content(element, str(error)) from None
            if node.kind == "flag":
                return False
            value = self._formatter.text(text, element)
        if node.name in into and node.kind in ("text", "id"):
            into[node.name] += f"\n{value}"
            return True
        return into.setdefault(node.name, value) == value


def _paths(node: _PathNode, name: str) -> list[str]:
    own = [tag for tag, child in node.children.items() if child.name == name]
    return own + [f"{tag}/{path}" for tag, child in node.children.items() for path in _paths(child, name)]
