"""Reads a catalogue that fits the shipped XSD, formats its prices, and sorts its index."""

import re
import unicodedata
from itertools import groupby
from typing import Any

from .....model.xml import Element
from ....formats.locales import NumberFormat, number_format
from ....formats.xml_elements import invalid_content, local_name
from . import ReaderContext

_DIGITS = re.compile(r"\d+")


def read(root: Element, context: ReaderContext) -> dict[str, Any]:
    numbers = number_format(context.locale[0])
    sections: list[dict[str, Any]] = []
    terms: dict[str, list[int]] = {}
    count = 0
    for section in root.iterfind("section"):
        products = [_product(each, numbers, context) for each in section.iterfind("product")]
        for product in products:
            for term in (product["name"], *product.pop("keywords")):
                terms.setdefault(term, []).append(count)
            count += 1
        sections.append({name: _collapse_spaces(section.findtext(name)) for name in ("title", "introduction")})
        sections[-1]["products"] = products
    return {
        **{name: _collapse_spaces(root.findtext(name)) for name in ("title", "subtitle", "publisher")},
        "currency": root.get("currency", ""),
        "sections": sections,
        "index": [
            {"initial": initial, "terms": [(term, terms[term]) for term in group]}
            for initial, group in groupby(sorted(terms, key=lambda term: (_initial(term), _sort_key(term))), _initial)
        ],
    }


def _product(element: Element, numbers: NumberFormat, context: ReaderContext) -> dict[str, Any]:
    product: dict[str, Any] = {"sku": element.get("sku", ""), "properties": [], "keywords": []}
    for child in element:
        name, text = local_name(child), _collapse_spaces(child.text)
        if name == "property":
            product["properties"].append((_collapse_spaces(child.get("name")), text))
        elif name == "keyword":
            product["keywords"].append(text)
        elif name == "price":
            try:
                product["price"] = numbers.money(text)
            except ValueError as error:
                raise invalid_content(child, str(error)) from None
        elif name == "image" and text:
            product["image"] = {"asset": context.find_image(text), "file": text}
        elif name and text:
            product[name] = text
    return product


def _collapse_spaces(text: str | None) -> str:
    return " ".join((text or "").split())


def _sort_key(term: str) -> str:
    """Ignores case and accents, and sorts 9 before 10."""
    letters = unicodedata.normalize("NFKD", term.casefold())
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), "".join(c for c in letters if not unicodedata.combining(c)))


def _initial(term: str) -> str:
    first = _sort_key(term[:1])[:1].upper()
    return first if first.isupper() else "#"
