"""Reads a JATS article: its front matter by role, and its text as `nodes`."""

import re
from itertools import groupby
from typing import Any

from lxml import etree
from lxml.builder import E

from ......model.xml import Element
from .....formats.xml_elements import XML_LANG, children, local_name
from .. import ReaderContext
from .citations import volume_and_pages
from .nodes import Nodes, joined, node, take, text_of, tidy
from .running_text import RunningText

_METADATA_GROUPS = ("journal-meta", "article-meta", "history", "contrib-group", "title-group", "journal-title-group")
_WITHOUT_TEXT = (*_METADATA_GROUPS, "front", "front-stub", "kwd-group", "alternatives", "{*}tr", "{*}row")
_TYPE_ATTRIBUTES = ("date-type", "pub-type", "pub-id-type", "journal-id-type", "contrib-type")
_LABEL_FORMATS = {"ref": "[{}]", "disp-formula": "({})", "fig": "{}", "table-wrap": "{}", "aff": "{}", "fn": "{}"}


def read(root: Element, context: ReaderContext) -> dict[str, Any]:
    _wrap_stray_text(root)
    _fill_references(root)
    running = RunningText(root, context)
    article = _article(root, running)
    running.unlink_missing_targets()
    return article


def _wrap_stray_text(root: Element) -> None:
    """Wraps text in an element where JATS allows only elements, because the reader looks only at elements there."""
    for parent in list(root.iter(*_WITHOUT_TEXT)):
        for child in list(parent):
            tail, child.tail = child.tail, None
            if tail and tail.strip():
                child.addnext(E.text(tail))
        text, parent.text = parent.text, None
        if text and text.strip():
            parent.insert(0, E.text(text))


def _fill_references(root: Element) -> None:
    """Gives each empty cross-reference its target's label. Targets that have no labels are numbered for this."""
    targets = {each.get("id"): each for each in root.iterfind(".//*[@id]")}
    for xref in root.iter("xref"):
        target = targets.get(xref.get("rid"))
        if target is None or len(xref) or (xref.text or "").strip():
            continue
        # An author's links to funding and contributions are meant for programs, and get no number.
        for_machines = next(xref.iterancestors("contrib"), None) is not None and target.tag != "aff"
        if target.find("label") is None and target.tag in _LABEL_FORMATS and not for_machines:
            _add_number_labels(root, local_name(target))
        names = target.findall("label") or ([] if for_machines else target.findall("title"))
        xref.text = " ".join(map(text_of, names)).rstrip(".")


def _add_number_labels(root: Element, tag: str) -> None:
    for number, each in enumerate(root.iter(tag), 1):
        if each.find("label") is None:
            each.append(E.label(_LABEL_FORMATS[tag].format(number)))


def _article(root: Element, running: RunningText) -> dict[str, Any]:
    front = next(iter(take(root, "front") + take(root, "front-stub")), etree.Element("front"))
    meta = next(front.iterfind("article-meta"), front)
    titles = meta.findall("title-group/article-title")
    journal = front.findtext("journal-meta//journal-title", "").strip()
    article: dict[str, Any] = {
        "plain-title": " ".join(map(text_of, titles)),
        "running-title": " ".join(map(text_of, meta.findall("title-group/alt-title")[:1] or titles)),
        "journal": journal,
        "issue": _issue(meta, running),
        "subjects": running.take_text(meta, "article-categories//subject", " · "),
        "title": running.take_text(meta, "title-group/article-title"),
        "subtitles": [
            running.text(each) for tag in ("subtitle", "*/trans-title") for each in take(meta, f"title-group/{tag}")
        ],
        **_authors(meta, running),
        "abstracts": [_abstract(each, running) for each in take(meta, "abstract") + take(meta, "trans-abstract")],
        "keywords": [_keywords(each, running) for each in take(meta, "kwd-group")],
    }
    take(front, "journal-meta//journal-title[1]")
    parts = take(root, "sub-article") + take(root, "response")
    article["body"] = running.text(root)
    article["information"] = _remaining_front_matter(front, running)
    running.level += 1
    article["parts"] = [_article(part, running) | {"anchor": running.anchor(part)} for part in parts]
    running.level -= 1
    return article


def _issue(meta: Element, running: RunningText) -> Nodes:
    where = joined((volume_and_pages(meta, running), running.take_text(meta, "elocation-id")), ":")
    doi = running.take_text(meta, "article-id[@pub-id-type='doi']")
    return joined((tidy([meta.findtext("pub-date/year", "")]), where, ["doi:", *doi] if doi else []), " · ")


def _authors(meta: Element, running: RunningText) -> dict[str, Any]:
    authors: list[dict[str, Any]] = []
    for person in meta.findall("contrib-group/contrib"):
        names = [each for each in person if local_name(each) in ("name", "string-name", "name-alternatives", "collab")]
        if person.get("contrib-type", "author") != "author" or not names:
            continue
        # A group's members are too many for the byline.
        person.extend(take(names[0], "contrib-group"))
        marks = joined((running.text(each) for each in take(person, "xref")), ",")
        person.remove(names[0])
        name = tidy(running.element(names[0]))
        authors.append({"name": name, "marks": marks or (["*"] if person.get("corresp") == "yes" else [])})
        if text_of(person):
            # The author's other details are listed at the end of the article, under the author's name.
            person.insert(0, E("string-name", "".join(each for each in name if isinstance(each, str))))
    affiliations = take(meta, "contrib-group/aff") + take(meta, "aff")
    return {
        "authors": authors,
        "behalf": running.take_text(meta, "contrib-group/on-behalf-of"),
        "affiliations": [{"label": running.label(each), "text": tidy(running.element(each))} for each in affiliations],
        "author-notes": [_note(each, running) for each in take(meta, "author-notes/*")],
    }


def _note(element: Element, running: RunningText) -> dict[str, Nodes]:
    label = running.label(element)
    paragraphs = running.take_text(element, "p")
    return {"label": label, "text": running.anchor(element) + joined((running.text(element), paragraphs), " ")}


def _abstract(element: Element, running: RunningText) -> dict[str, Any]:
    identifier = running.take_text(element, "object-id")
    nodes = running.anchor(element) + running.section(element) + ([node("note", identifier)] if identifier else [])
    return {"language": _language(element) or None, "c": nodes}


def _keywords(group: Element, running: RunningText) -> dict[str, Any]:
    title = joined((running.label(group), running.take_text(group, "title")), " ")
    return {
        "title": title,
        "language": _language(group),
        "words": [running.text(each) for each in children(group) if local_name(each) != "x"],
    }


def _language(element: Element) -> str:
    code = element.get(XML_LANG, "")[:2].lower()
    return code if re.fullmatch("[a-z]{2}", code) else ""


def _remaining_front_matter(front: Element, running: RunningText) -> list[dict[str, Any]]:
    """Returns the front matter that has no place on the first page, under the names that JATS gives it."""
    rows: list[tuple[str, Nodes]] = []
    pending = children(front)[::-1]
    while pending:
        element = pending.pop()
        if local_name(element) in _METADATA_GROUPS:
            pending += children(element)[::-1]
        elif text_of(element) and (nodes := tidy(running.element(element))):
            kind = next(filter(None, map(element.get, _TYPE_ATTRIBUTES)), "")
            general = kind and local_name(element) in ("date", "contrib")
            rows.append((kind if general else f"{local_name(element)} {kind}".strip(), nodes))
    return [
        {"name": name, "c": joined((nodes for _, nodes in same), node("break"))}
        for name, same in groupby(rows, key=lambda row: row[0])
    ]
