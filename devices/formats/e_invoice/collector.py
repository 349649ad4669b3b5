"""Walks through an invoice's XML once, and puts each value either under its term or under `other`."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ....model.xml import Element
from ..xml_elements import local, misfit, own_text, place
from . import other_values
from .syntax import Syntax
from .terms import INVOICE, PARTIES, ZUGFERD_1, Term
from .values import Group, Values

_REQUIRED = {
    "": ("number", "date", "seller", "buyer", "payable"),
    "lines": ("amount",),
    "adjustments": ("amount",),
}
_WITH_OWN_OTHER = {
    *("lines", "parts", "adjustments", "price-adjustments", "taxes", "payments", "payment-terms", "enclosures"),
    *(party.name for party in PARTIES),
}
"""The remaining groups hold nothing but their terms. Their other values go to the group around them."""


@dataclass
class _Step:
    """The terms as a tree of element names, so that one walk through the XML finds them all."""

    name: str = ""
    """The term that this element holds, if any."""
    kind: str = ""
    group: "_Step | None" = None
    """Where to go on, if the term is a group."""
    attributes: dict[str, str] = field(default_factory=dict[str, str])
    children: dict[str, "_Step"] = field(default_factory=dict[str, "_Step"])


def gather(root: Element, syntax: Syntax, values: Values, *, strict: bool) -> Group:
    """If `strict`, a missing term or a malformed value is refused. Otherwise such a value is kept as it was typed."""
    return _Gatherer(values, strict, syntax).group(root, _plan(INVOICE, syntax), "")


@cache
def _plan(terms: tuple[Term, ...], syntax: Syntax) -> _Step:
    top, renamed = _Step(), ZUGFERD_1 if syntax == "zugferd-1" else {}
    for term in terms:
        name, _, kind = term.name.partition(":")
        for alternative in filter(None, (term.ubl if syntax == "ubl" else term.cii).split("|")):
            path, _, attribute = alternative.partition("@")
            step = top
            for tag in path.split("/") if path != "." else ():
                step = step.children.setdefault(renamed.get(tag, tag), _Step())
            if attribute:
                step.attributes[attribute] = name
            else:
                step.name, step.kind = name, kind or "text"
                step.group = top if kind == "nested" else _plan(term.terms, syntax) if term.terms else None
    return top


class _Gatherer:
    def __init__(self, values: Values, strict: bool, syntax: Syntax) -> None:
        self._values = values
        self._strict = strict
        # ZUGFeRD 1 has lines that are only text, and need not state the amount due.
        self._required = {"": ("number", "date", "seller", "buyer")} if syntax == "zugferd-1" else _REQUIRED

    def group(self, element: Element, plan: _Step, name: str) -> Group:
        group: Group = {}
        if rest := self._gather(element, plan, group):
            group["other"] = rest
        if self._strict and group.get("status") not in ("GROUP", "INFORMATION"):
            for required in self._required.get(name, ()):
                if required not in group:
                    paths = " or ".join(_paths(plan, required))
                    raise misfit(place(element), f"the {required} ({paths}) is missing")
        return group

    def _gather(self, element: Element, step: _Step, into: Group) -> list[Group]:
        """Fills `into` with the terms in the element, and returns the entries for everything else in it."""
        if step.name and not self._take(element, step, into):
            return other_values.entries(element, self._values)
        for attribute, name in step.attributes.items():
            if value := element.get(attribute, "").strip():
                into.setdefault(name, value)
        if step.name:
            return []
        rest = other_values.leaf(element, text, self._values) if (text := own_text(element)) else []
        for child in element:
            if not (name := local(child)):
                continue
            if not (inner := step.children.get(name)):
                rest += other_values.entries(child, self._values)
            elif inner.group:
                into.setdefault(inner.name, []).append(group := self.group(child, inner.group, inner.name))
                if inner.name not in _WITH_OWN_OTHER:
                    rest += other_values.within(child, group.pop("other", []))
            elif found := self._gather(child, inner, into):
                rest += found if inner.name else other_values.within(child, found)
        return rest

    def _take(self, element: Element, step: _Step, into: Group) -> bool:
        """Whether the element's value is now in the group. A term that is no text has room for only one value."""
        text = (" ".join(element.itertext()) if len(element) else element.text or "").strip()
        if not text or step.kind == "unprinted":
            return True
        try:
            value: Any = getattr(self._values, step.kind)(text, element)
        except ValueError as error:
            if self._strict:
                raise misfit(place(element), str(error)) from None
            if step.kind == "flag":
                return False
            value = self._values.text(text, element)
        if step.name in into and step.kind in ("text", "id"):
            into[step.name] += f"\n{value}"
            return True
        return into.setdefault(step.name, value) == value


def _paths(step: _Step, name: str) -> list[str]:
    own = [tag for tag, child in step.children.items() if child.name == name]
    return own + [f"{tag}/{path}" for tag, child in step.children.items() for path in _paths(child, name)]
