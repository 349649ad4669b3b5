"""Converts the running text of a JATS article to nodes.

An element with no rule here gives the nodes of its content, so that no text is ever dropped.
"""

import re
from collections.abc import Callable
from typing import Any

from ......model.document import Finding
from ......model.xml import Element
from .....formats.xml_elements import children, has_text, local_name
from .. import ReaderContext
from . import citations, mathml, tables
from .nodes import FACES, Node, Nodes, as_blocks, cut, joined, node, take, text_of, tidy

_HREF = "{http://www.w3.org/1999/xlink}href"
_HAN = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_WRAPPED_HAN = re.compile(f"(?<=[{_HAN}])[ \t]*\n[ \t\n]*(?=[{_HAN}])")
_SPACES = re.compile(r"[ \t\r\n]+")
_STYLES = {
    **{tag: tag for tag in FACES},
    "break": "break",
    "source": "italic",
    "disp-quote": "quote",
    "verse-group": "quote",
    "verse-line": "line",
    "attrib": "note",
    "table-wrap-foot": "note",
}
# The children of these elements come without punctuation. This is what to put between them.
_SEPARATORS = {
    **dict.fromkeys(("aff", "address", "addr-line", "person-group", "contrib", "institution-wrap", "subj-group"), ", "),
    **dict.fromkeys(("award-group", "principal-award-recipient", "related-object", "related-article", "product"), ", "),
    **dict.fromkeys(("contrib-group", "permissions", "article-categories", "aff-alternatives"), "; "),
    "custom-meta": ": ",
}
_PARAGRAPHS = ("p", "license-p", "award-group", "funding-statement", "custom-meta", "corresp", "object-id")
_SECTIONS = ("sec", "app", "app-group", "ack", "ref-list", "fn-group", "glossary", "notes", "bio")
# The anchor goes inside these blocks, so that it is on the page where the block begins.
_ANCHORED_INSIDE = ("heading", "p", "ref", "figure", "formula", "box")
_BLOCK_CONTAINERS = (
    *_SECTIONS,
    *("article", "sub-article", "body", "back", "floats-group", "abstract", "trans-abstract"),
    *("boxed-text", "caption", "fig", "table-wrap"),
)


class RunningText:
    def __init__(self, root: Element, context: ReaderContext) -> None:
        self._context = context
        self._targets = {each.get("id", ""): each for each in root.iterfind(".//*[@id]")}
        self._linked_ids = {target for xref in root.iter("xref") for target in xref.get("rid", "").split()}
        # Typst lays out a link's text only after it has found the target, so a target cannot be inside a link.
        self._linked_ids -= {each.get("id", "") for each in root.iterfind(".//xref//*[@id]")}
        self._anchors: set[str] = set()
        self._references: list[dict[str, Any]] = []
        self._footnotes = 0
        self.level = 0
        """The level of the heading of the current section."""
        self._rules = self._rules_by_tag()

    def _rules_by_tag(self) -> dict[str, Callable[[Element], Nodes]]:
        return {
            **dict.fromkeys(_STYLES, lambda each: [node(_STYLES[local_name(each)], self.content(each))]),
            **dict.fromkeys(_PARAGRAPHS, lambda each: [node("p", self.text(each))]),
            **dict.fromkeys(_SECTIONS, self.section),
            **dict.fromkeys(("fig", "table-wrap", "supplementary-material", "media", "chem-struct-wrap"), self._figure),
            **dict.fromkeys(("graphic", "inline-graphic"), self._graphic),
            **dict.fromkeys(("table", "array"), self._table),
            **dict.fromkeys(("ext-link", "uri", "email", "self-uri"), self._link),
            **dict.fromkeys(("date", "pub-date"), self._date),
            **dict.fromkeys(("code", "preformat"), lambda each: [node("code", ["".join(each.itertext()).strip("\n")])]),
            **dict.fromkeys(("element-citation", "nlm-citation"), lambda each: citations.format_citation(each, self)),
            **dict.fromkeys(("boxed-text", "statement"), self._box),
            "alternatives": self._alternative,
            "def-item": self._definition,
            "disp-formula": self._formula,
            "etal": lambda each: self.content(each) or ["et al."],
            "fn": self._note,
            "label": lambda each: [*self.content(each), " "],
            "list": self._list,
            "math": lambda each: [node("math", [mathml.convert(each)], alt=each.get("alttext") or text_of(each))],
            "name": self._name,
            "ref": self._entry,
            "tex-math": self._tex,
            "title": lambda each: [node("subtitle", self.text(each))],
            "xref": self._xref,
        }

    def unlink_missing_targets(self) -> None:
        """Makes plain text of each reference whose target is not printed."""
        for reference in self._references:
            reference["to"] = reference["to"] if reference["to"] in self._anchors else None

    def element(self, element: Element) -> Nodes:
        nodes = self._rules.get(local_name(element), self.content)(element) if local_name(element) else []
        if nodes and isinstance(first := nodes[0], dict) and first["k"] in _ANCHORED_INSIDE:
            first["c"] = self.anchor(element) + first["c"]
            return nodes
        return self.anchor(element) + nodes

    def anchor(self, element: Element) -> Nodes:
        name = element.get("id", "")
        if name not in self._linked_ids or name in self._anchors:
            return []
        self._anchors.add(name)
        return [node("anchor", name=name)]

    def content(self, element: Element) -> Nodes:
        tag = local_name(element)
        if len(element) and not has_text(element) and tag not in _STYLES and tag not in ("p", "td", "th", "title"):
            parts = (tidy(self.element(child)) for child in list(element))
            if tag in _BLOCK_CONTAINERS:
                return [each for part in parts for each in as_blocks(part)]
            return joined(parts, _SEPARATORS.get(tag, " "))
        nodes: Nodes = [_collapse_spaces(element.text)]
        previous = ""
        for child in list(element):
            gap = _SEPARATORS.get(tag, "") if previous and not _is_inline_tag(child) else ""
            nodes += [gap, *self.element(child), _collapse_spaces(child.tail)]
            previous = "" if (child.tail or "").strip() or _is_inline_tag(child) else local_name(child)
        return [each for each in nodes if each]

    def text(self, element: Element) -> Nodes:
        """Returns the element's content without spaces at its ends."""
        return tidy(self.content(element))

    def take_text(self, parent: Element, path: str, separator: Node = " ") -> Nodes:
        """Returns the text of the elements at `path`, and removes them so that they are not printed twice."""
        return joined((self.anchor(each) + self.text(each) for each in take(parent, path)), separator)

    def label(self, element: Element) -> Nodes:
        return self.take_text(element, "label")

    def section(self, element: Element) -> Nodes:
        title = joined((self.label(element), self.take_text(element, "title")), "\u2002")
        named = bool(title) or local_name(element) in ("ack", "ref-list", "abstract", "trans-abstract")
        self.level += named
        heading = [node("heading", title, level=self.level, default=local_name(element))] if named else []
        body = self.text(element)
        self.level -= named
        return [*heading, *as_blocks(body)]

    def _box(self, element: Element) -> Nodes:
        title = joined(
            (self.label(element), self.take_text(element, "title"), self.take_text(element, "caption/title")), " "
        )
        return [node("box", ([node("subtitle", title)] if title else []) + self.text(element))]

    def _figure(self, element: Element) -> Nodes:
        label, title = self.label(element), self.take_text(element, "caption/title")
        caption, identifier = self.take_text(element, "caption"), self.take_text(element, "object-id")
        alt = " ".join(text_of(each) for each in take(element, "alt-text"))
        notes = self.take_text(element, "permissions")
        body = self.text(element)
        for each in body:
            if isinstance(each, dict) and each["k"] == "graphic":
                each["alt"] = each["alt"] or alt
        if file := element.get(_HREF):
            body.append(node("note", [file]))
        notes = joined((notes, identifier), " · ")
        return [node("figure", label, of=local_name(element), title=title, caption=caption, body=body, notes=notes)]

    def _graphic(self, element: Element) -> Nodes:
        reference = element.get(_HREF) or element.get("href", "")
        alt = " ".join(text_of(each) for each in take(element, "alt-text"))
        kind = "graphic" if local_name(element) == "graphic" else "icon"
        return [node(kind, asset=self._context.find_image(reference), file=reference, alt=alt), *self.text(element)]

    def _table(self, element: Element) -> Nodes:
        caption = self.take_text(element, "{*}caption")
        table = tables.read_table(element, self.text)
        return [*as_blocks(caption), *([table] if table["cells"] else []), *as_blocks(self.text(element))]

    def _alternative(self, element: Element) -> Nodes:
        def rank(each: Element) -> int:
            if local_name(each).endswith("graphic"):
                return 1 if self._context.assets.find(each.get(_HREF, "")) else 4
            return {"math": 0, "table": 0, "tex-math": 2}.get(local_name(each), 3)

        best = min(children(element), key=rank, default=None)
        return [] if best is None else self.element(best)

    def _formula(self, element: Element) -> Nodes:
        label = self.label(element)
        return [node("formula", label, body=self.text(element))]

    def _tex(self, element: Element) -> Nodes:
        # Publishers wrap each formula in a whole LaTeX document.
        source = text_of(element).rpartition(r"\begin{document}")[2].partition(r"\end{document}")[0]
        source = source.strip(" $").removeprefix(r"\[").removesuffix(r"\]")
        formula = mathml.from_tex(source)
        if formula is None or "\\" in text_of(formula):
            self._context.findings.append(Finding("formula-as-source", f"The formula '{source}' is shown as TeX."))
            return [node("monospace", [source])]
        return [node("math", [mathml.convert(formula)], alt=source)]

    def _list(self, element: Element) -> Nodes:
        entries = take(element, "list-item")
        labels = [self.label(each) for each in entries]
        items = [self.anchor(each) + self.text(each) for each in entries]
        style = element.get("list-type", "bullet")
        return [*as_blocks(self.text(element)), node("list", items=items, labels=labels, style=style)]

    def _link(self, element: Element) -> Nodes:
        address = (element.get(_HREF) or text_of(element)).strip()
        if local_name(element) == "email":
            address = f"mailto:{address.removeprefix('mailto:')}"
        elif element.get("ext-link-type") == "doi" and address.startswith("10."):
            address = f"https://doi.org/{address}"
        shown = self.content(element) or [address]
        usable = address.startswith(("http://", "https://", "ftp://", "mailto:")) and len(address) < 2000
        return [node("link", shown, to=address)] if usable else shown

    def _xref(self, element: Element) -> Nodes:
        name = next(iter(element.get("rid", "").split()), "")
        target = self._targets.get(name)
        if target is not None and self._belongs_at_foot(element, target):
            return self._footnote(cut(target), text_of(element))
        shown = self.content(element)
        reference = node("xref", shown, to=name)
        self._references.append(reference)
        raised = element.get("ref-type") in ("fn", "table-fn", "author-notes", "aff", "corresp")
        if raised and element.find("sup") is None and next(element.iterancestors("sup"), None) is None:
            return [node("sup", [reference])] if shown else []
        return [reference] if shown else []

    def _belongs_at_foot(self, xref: Element, target: Element) -> bool:
        parent = target.getparent()
        in_back = local_name(target) == "fn" and parent is not None and local_name(parent) == "fn-group"
        in_text = next(xref.iterancestors("td", "th", "contrib", "fn"), None) is None
        return in_back and in_text and next(target.iterancestors("back"), None) is not None

    def _note(self, element: Element) -> Nodes:
        parent = element.getparent()
        if parent is not None and (local_name(parent) in ("p", "title", "td", "th") or has_text(parent)):
            return self._footnote(element, "")
        return self._entry(element)

    def _entry(self, element: Element) -> Nodes:
        label = self.label(element)
        return [node("ref", self.text(element), label=label)]

    def _definition(self, element: Element) -> Nodes:
        term = self.take_text(element, "term")
        return [node("definition", self.text(element), term=term)]

    def _footnote(self, element: Element, mark: str) -> Nodes:
        self._footnotes += 1
        mark = " ".join(map(text_of, take(element, "label"))) or mark or str(self._footnotes)
        paragraphs = [
            each["c"] if isinstance(each, dict) and each["k"] == "p" else [each] for each in self.text(element)
        ]
        return [node("footnote", self.anchor(element) + joined(paragraphs, " "), mark=mark)]

    def _name(self, element: Element) -> Nodes:
        cited = next(element.iterancestors("ref", "element-citation"), None) is not None
        family, given = self.take_text(element, "surname"), self.take_text(element, "given-names")
        if re.fullmatch(f"[{_HAN}]+", "".join(each for each in family + given if isinstance(each, str))):
            parts = [family + given]
        else:
            parts = [family, given] if cited or element.get("name-style") == "eastern" else [given, family]
        return joined((self.take_text(element, "prefix"), *parts, self.text(element)), " ")

    def _date(self, element: Element) -> Nodes:
        parts = [text_of(each) for tag in ("year", "month", "day") for each in take(element, tag)]
        return tidy(["-".join(part.zfill(2) for part in parts), " ", *self.text(element)])


def _collapse_spaces(text: str | None) -> str:
    if text and "\n" in text:
        text = _WRAPPED_HAN.sub("", text)
    return _SPACES.sub(" ", text or "")


def _is_inline_tag(element: Element) -> bool:
    return local_name(element) in ("sup", "sub", "italic", "bold", "xref", "label", "x", "")
