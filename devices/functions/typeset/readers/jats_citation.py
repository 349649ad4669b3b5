"""Punctuates a reference that JATS gives as bare fields."""

from typing import TYPE_CHECKING

from .....model.xml import Element
from ..elements import has_text, local
from .jats_nodes import Nodes, joined, node, text_of, tidy

if TYPE_CHECKING:
    from .jats_text import RunningText


def read(element: Element, flow: "RunningText") -> Nodes:
    """Authors. Year. Title. Source volume(issue):pages. The rest."""
    if has_text(element):
        return flow.content(element)
    people = [each for each in element if local(each) in ("person-group", "name", "string-name", "collab", "etal")]
    authors = [each for each in people if each.get("person-group-type", "author") in ("author", "inventor")]
    named = joined((tidy(flow.element(each)) for each in authors), ", ")
    for each in authors:
        element.remove(each)
    year = flow.taken(element, "year")
    titles = [flow.taken(element, tag) for tag in ("article-title", "chapter-title", "data-title")]
    issue = flow.taken(element, "issue")
    volume = flow.taken(element, "volume") + (["(", *issue, ")"] if issue else [])
    pages = joined((flow.taken(element, "fpage"), flow.taken(element, "lpage")), "–")
    source = flow.taken(element, "source")
    where = joined(([node("italic", source)] if source else [], joined((volume, pages), ":")), " ")
    sentences: Nodes = []
    for part in filter(None, (named, year, *titles, where, *(_detail(each, flow) for each in list(element)))):
        sentences += [*part, " " if isinstance(part[-1], str) and part[-1].endswith((".", "?", "!")) else ". "]
    return sentences


def _detail(element: Element, flow: "RunningText") -> Nodes:
    kind, text = element.get("pub-id-type", ""), tidy(flow.element(element))
    if kind == "doi":
        return [node("link", ["doi:", *text], to=f"https://doi.org/{text_of(element)[:1000]}")]
    role = element.get("person-group-type")
    return [f"{kind.upper()} ", *text] if kind else [*text, f" ({role})"] if role else text
