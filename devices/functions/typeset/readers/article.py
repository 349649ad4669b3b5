"""A JATS article: its front matter by role, and its text as `jats_nodes`."""

from itertools import groupby
from typing import Any

from lxml import etree

from .....model.xml import Element
from ..elements import XML_LANG, local
from . import Reading
from .jats_nodes import Nodes, joined, node, take, text_of, tidy
from .jats_text import RunningText

_OPENED = ("journal-meta", "article-meta", "history", "contrib-group", "title-group", "journal-title-group")
_KINDS = ("date-type", "pub-type", "pub-id-type", "journal-id-type", "contrib-type")
_NUMBERED = {"ref": "[{}]", "disp-formula": "({})", "fig": "{}", "table-wrap": "{}", "aff": "{}", "fn": "{}"}


def read(root: Element, reading: Reading) -> dict[str, Any]:
    _wrap_stray_text(root)
    _fill_references(root)
    flow = RunningText(root, reading)
    article = _article(root, flow)
    flow.finish()
    return article


def _wrap_stray_text(root: Element) -> None:
    """Where JATS allows only elements, text gets an element of its own, since only elements are looked at there."""
    for parent in list(root.iter(*_OPENED, "front", "front-stub", "kwd-group", "alternatives", "{*}tr", "{*}row")):
        for index, text in reversed(list(enumerate((parent.text, *(child.tail for child in parent))))):
            if text and text.strip():
                parent.insert(index, wrapper := etree.Element("text"))
                wrapper.text = text
        parent.text = None
        for child in parent:
            child.tail = None


def _fill_references(root: Element) -> None:
    """An empty cross-reference shows its target's label. Targets without labels are then numbered."""
    targets = {each.get("id"): each for each in root.iterfind(".//*[@id]")}
    for xref in root.iter("xref"):
        target = targets.get(xref.get("rid"))
        if target is None or len(xref) or (xref.text or "").strip():
            continue
        # An author's links to funding and contributions are there for machines.
        for_machines = next(xref.iterancestors("contrib"), None) is not None and target.tag != "aff"
        if target.find("label") is None and target.tag in _NUMBERED and not for_machines:
            for number, each in enumerate(root.iter(target.tag), 1):
                if each.find("label") is None:
                    etree.SubElement(each, "label").text = _NUMBERED[local(target)].format(number)
        names = target.findall("label") or ([] if for_machines else target.findall("title"))
        xref.text = " ".join(map(text_of, names)).rstrip(".")


def _article(root: Element, flow: RunningText) -> dict[str, Any]:
    front = next(iter(take(root, "front") + take(root, "front-stub")), etree.Element("front"))
    meta = next(front.iterfind("article-meta"), front)
    titles = meta.findall("title-group/article-title")
    journal = front.findtext("journal-meta//journal-title", "").strip()
    article: dict[str, Any] = {
        "plain-title": " ".join(map(text_of, titles)),
        "running-title": " ".join(map(text_of, meta.findall("title-group/alt-title")[:1] or titles)),
        "journal": journal,
        "issue": _issue(meta, flow),
        "subjects": flow.taken(meta, "article-categories//subject", " · "),
        "title": flow.taken(meta, "title-group/article-title"),
        "subtitles": [
            flow.text(each) for tag in ("subtitle", "*/trans-title") for each in take(meta, f"title-group/{tag}")
        ],
        **_authors(meta, flow),
        "abstracts": [_abstract(each, flow) for each in take(meta, "abstract") + take(meta, "trans-abstract")],
        "keywords": [_keywords(each, flow) for each in take(meta, "kwd-group")],
    }
    take(front, "journal-meta//journal-title[1]")
    parts = take(root, "sub-article") + take(root, "response")
    article["body"] = flow.text(root)
    article["information"] = _information(front, flow)
    flow.level += 1
    article["parts"] = [_article(part, flow) | {"anchor": flow.anchor(part)} for part in parts]
    flow.level -= 1
    return article


def _issue(meta: Element, flow: RunningText) -> Nodes:
    issue = flow.taken(meta, "issue")
    volume = flow.taken(meta, "volume") + (["(", *issue, ")"] if issue else [])
    pages = joined((flow.taken(meta, "fpage"), flow.taken(meta, "lpage")), "–")
    where = joined((volume, pages, flow.taken(meta, "elocation-id")), ":")
    doi = flow.taken(meta, "article-id[@pub-id-type='doi']")
    return joined((tidy([meta.findtext("pub-date/year", "")]), where, ["doi:", *doi] if doi else []), " · ")


def _authors(meta: Element, flow: RunningText) -> dict[str, Any]:
    authors: list[dict[str, Any]] = []
    for person in meta.findall("contrib-group/contrib"):
        names = [each for each in person if local(each) in ("name", "string-name", "name-alternatives", "collab")]
        if person.get("contrib-type", "author") != "author" or not names:
            continue
        # A group's members are too many for the byline.
        person.extend(take(names[0], "contrib-group"))
        marks = joined((flow.text(each) for each in take(person, "xref")), ",")
        person.remove(names[0])
        name = tidy(flow.element(names[0]))
        authors.append({"name": name, "marks": marks or (["*"] if person.get("corresp") == "yes" else [])})
        if text_of(person):
            # What else is known of the author goes to the article's information, under the name.
            person.insert(0, label := etree.Element("string-name"))
            label.text = "".join(each for each in name if isinstance(each, str))
    affiliations = take(meta, "contrib-group/aff") + take(meta, "aff")
    return {
        "authors": authors,
        "behalf": flow.taken(meta, "contrib-group/on-behalf-of"),
        "affiliations": [{"label": flow.label(each), "text": tidy(flow.element(each))} for each in affiliations],
        "author-notes": [_note(each, flow) for each in take(meta, "author-notes/*")],
    }


def _note(element: Element, flow: RunningText) -> dict[str, Nodes]:
    label = flow.label(element)
    paragraphs = flow.taken(element, "p")
    return {"label": label, "text": flow.anchor(element) + joined((flow.text(element), paragraphs), " ")}


def _abstract(element: Element, flow: RunningText) -> dict[str, Any]:
    identifier = flow.taken(element, "object-id")
    language = element.get(XML_LANG, "")[:2].lower()
    nodes = flow.anchor(element) + flow.section(element) + ([node("note", identifier)] if identifier else [])
    return {"language": language if language.isalpha() and language.isascii() and language[1:] else None, "c": nodes}


def _keywords(group: Element, flow: RunningText) -> dict[str, Any]:
    title = joined((flow.label(group), flow.taken(group, "title")), " ")
    language = group.get(XML_LANG, "")[:2].lower()
    return {
        "title": title,
        "language": language,
        "words": [flow.text(each) for each in group if local(each) not in ("", "x")],
    }


def _information(front: Element, flow: RunningText) -> list[dict[str, Any]]:
    """All front matter that found no place on the first page, under the names that JATS gives it."""
    rows: list[tuple[str, Nodes]] = []
    pending = list(filter(local, front))[::-1]
    while pending:
        element = pending.pop()
        if local(element) in _OPENED:
            pending += list(filter(local, element))[::-1]
        elif text_of(element) and (nodes := tidy(flow.element(element))):
            kind = next(filter(None, map(element.get, _KINDS)), "")
            general = kind and local(element) in ("date", "contrib")
            rows.append((kind if general else f"{local(element)} {kind}".strip(), nodes))
    return [
        {"name": name, "c": joined((nodes for _, nodes in same), node("break"))}
        for name, same in groupby(rows, key=lambda row: row[0])
    ]
