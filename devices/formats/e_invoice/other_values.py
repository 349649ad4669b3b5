"""Keeps the values that no term names, so that the page can show them all the same.

Each becomes an entry with the element's `name`, an English `label` made of that name, and either a `value` (with its
`unit`, if it has one) or a list of further entries under `other`.
"""

import re
from functools import lru_cache

from ....model.xml import Element
from ..xml_elements import children, local, own_text
from .syntax import is_file
from .values import Group, Values, kind_of

_SIGNATURES = {"UBLDocumentSignatures", "Signature"}
"""A digital signature says nothing about the sale, and cannot be checked on paper."""
_IMPLIED = {
    ("ID", "VAT"),
    ("TypeCode", "VAT"),
    ("Name", "Project reference"),  # CII requires a name for the project, and EN 16931 prescribes this one.
    ("DocumentTypeCode", "130"),  # These two say that a line's reference is its invoiced object.
    ("TypeCode", "130"),
}
_STRUCTURE = re.compile(
    r".*TradeTransaction|.*Trade(Agreement|Delivery|Settlement)|.*MonetarySummation|.*ExchangedDocument(Context)?"
    r"|AssociatedDocumentLineDocument|SpecifiedTradeProduct|Item|UBLExtensions?|ExtensionContent"
)
"""Elements that only sort the invoice's values into sections, and so add nothing to a label."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z]+")
_FILLER = {"Specified", "Applicable", "Applied", "Included", "Defined", "Trade", "Referenced", "Formatted"}


def entries(element: Element, values: Values) -> list[Group]:
    """Everything in an element that no term names."""
    name, inner = local(element), children(element)
    if name in _SIGNATURES:
        return []
    if is_file(element):
        return [_entry(name) | {"value": element.get("filename", "")}]
    # CII puts a date or an indicator into one more element, which only tells its format.
    if len(inner) == 1 and not len(inner[0]) and (kind_of(element) == "date" or name.endswith("Indicator")):
        return leaf(element, "".join(element.itertext()).strip(), values)
    nested = [entry for child in inner for entry in entries(child, values)]
    return leaf(element, own_text(element), values) + within(element, nested)


def leaf(element: Element, text: str, values: Values) -> list[Group]:
    name = local(element)
    if not text or (name, text) in _IMPLIED:
        return []
    entry = _entry(name) | {"value": values.unknown(text, element)}
    return [entry | {"unit": unit} if (unit := element.get("unitCode")) else entry]


def within(element: Element, nested: list[Group]) -> list[Group]:
    """Entries that were found inside the element, under its name."""
    if not nested or _STRUCTURE.fullmatch(name := local(element)):
        return nested
    return [_entry(name) | {"other": nested}]


def _entry(name: str) -> Group:
    return {"name": name, "label": _label(name)}


@lru_cache(maxsize=1024)
def _label(name: str) -> str:
    """`SpecifiedAdvancePayment` becomes "Advance payment"."""
    words = [word if word.isupper() else word.lower() for word in _WORD.findall(name) if word not in _FILLER]
    label = " ".join(words) or name
    return label[0].upper() + label[1:]
