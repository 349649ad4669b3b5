"""Adds punctuation to a reference that JATS gives as bare fields."""

from typing import TYPE_CHECKING

from ......model.xml import Element
from .....formats.xml_elements import has_text, local_name
from .nodes import Nodes, joined, node, text_of, tidy

if TYPE_CHECKING:
    from .running_text import RunningText


def format_citation(element: Element, running: "RunningText") -> Nodes:
    """Returns "Authors. Year. Title. Source volume(issue):pages.", followed by the remaining fields."""
    if has_text(element):
        return running.content(element)
    people = [each for each in element if local_name(each) in ("person-group", "name", "string-name", "collab", "etal")]
    authors = [each for each in people if each.get("person-group-type", "author") in ("author", "inventor")]
    named = joined((tidy(running.element(each)) for each in authors), ", ")
    for each in authors:
        element.remove(each)
    year = running.take_text(element, "year")
    titles = [running.take_text(element, tag) for tag in ("article-title", "chapter-title", "data-title")]
    source = running.take_text(element, "source")
    where = joined(([node("italic", source)] if source else [], volume_and_pages(element, running)), " ")
    sentences: Nodes = []
    for part in filter(None, (named, year, *titles, where, *(_detail(each, running) for each in list(element)))):
        sentences += [*part, " " if isinstance(part[-1], str) and part[-1].endswith((".", "?", "!")) else ". "]
    return sentences


def volume_and_pages(element: Element, running: "RunningText") -> Nodes:
    """Returns text such as 12(3):45–67."""
    issue = running.take_text(element, "issue")
    volume = running.take_text(element, "volume") + (["(", *issue, ")"] if issue else [])
    pages = joined((running.take_text(element, "fpage"), running.take_text(element, "lpage")), "–")
    return joined((volume, pages), ":")


def _detail(element: Element, running: "RunningText") -> Nodes:
    kind, text = element.get("pub-id-type", ""), tidy(running.element(element))
    if kind == "doi":
        return [node("link", ["doi:", *text], to=f"https://doi.org/{text_of(element)[:1000]}")]
    role = element.get("person-group-type")
    if kind:
        return [f"{kind.upper()} ", *text]
    return [*text, f" ({role})"] if role else text
