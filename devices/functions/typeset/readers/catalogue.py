"""A catalogue that fits the shipped XSD, with its prices written out and its index sorted."""

import re
import unicodedata
from itertools import groupby
from typing import Any

from .....model.xml import Element
from ....formats.locales import Notation, notation
from ....formats.xml_elements import local, misfit, place
from . import ReaderContext

_DIGITS = re.compile(r"\d+")


def read(root: Element, reading: ReaderContext) -> dict[str, Any]:
    write = notation(reading.locale[0])
    sections: list[dict[str, Any]] = []
    terms: dict[str, list[int]] = {}
    count = 0
    for section in root.iterfind("section"):
        products = [_product(each, write, reading) for each in section.iterfind("product")]
        for product in products:
            for term in (product["name"], *product.pop("keywords")):
                terms.setdefault(term, []).append(count)
            count += 1
        sections.append({name: _words(section.findtext(name)) for name in ("title", "introduction")})
        sections[-1]["products"] = products
    return {
        **{name: _words(root.findtext(name)) for name in ("title", "subtitle", "publisher")},
        "currency": root.get("currency", ""),
        "sections": sections,
        "index": [
            {"initial": initial, "terms": [(term, terms[term]) for term in alike]}
            for initial, alike in groupby(sorted(terms, key=lambda term: (_initial(term), _order(term))), _initial)
        ],
    }


def _product(element: Element, write: Notation, reading: ReaderContext) -> dict[str, Any]:
    product: dict[str, Any] = {"sku": element.get("sku", ""), "properties": [], "keywords": []}
    for child in element:
        name, text = local(child), _words(child.text)
        if name == "property":
            product["properties"].append((_words(child.get("name")), text))
        elif name == "keyword":
            product["keywords"].append(text)
        elif name == "price":
            try:
                product["price"] = write.money(text)
            except ValueError as error:
                raise misfit(place(child), str(error)) from None
        elif name == "image" and text:
            product["image"] = {"asset": reading.image(text), "file": text}
        elif name and text:
            product[name] = text
    return product


def _words(text: str | None) -> str:
    return " ".join((text or "").split())


def _order(term: str) -> str:
    """Without regard to case or accents, and with 9 before 10."""
    letters = unicodedata.normalize("NFKD", term.casefold())
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), "".join(c for c in letters if not unicodedata.combining(c)))


def _initial(term: str) -> str:
    first = _order(term[:1])[:1].upper()
    return first if first.isupper() else "#"
