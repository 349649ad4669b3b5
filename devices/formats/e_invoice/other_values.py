"""Keeps the values that no term names, so that the page can still show them.

Each becomes an entry with the element's `name`, an English `label` made of that name, and either a `value` (with its
`unit`, if it has one) or a list of further entries under `other`.
"""

import re
from functools import lru_cache

from ....model.xml import Element
from ..xml_elements import children, local_name, own_text
from .syntax import is_file
from .values import Group, ValueFormatter, kind_of

_SIGNATURES = {"UBLDocumentSignatures", "Signature"}
"""These are left out, because a digital signature says nothing about the sale and cannot be checked on paper."""
_IMPLIED = {
    ("ID", "VAT"),
    ("TypeCode", "VAT"),
    ("Name", "Project reference"),  # CII requires a name for the project, and EN 16931 prescribes this one.
    ("DocumentTypeCode", "130"),  # These two say that a line's reference is its invoiced object.
    ("TypeCode", "130"),
}
_SECTION = re.compile(
    r".*TradeTransaction|.*Trade(Agreement|Delivery|Settlement)|.*MonetarySummation|.*ExchangedDocument(Context)?"
    r"|AssociatedDocumentLineDocument|SpecifiedTradeProduct|Item|UBLExtensions?|ExtensionContent"
)
"""Elements that only group the invoice's values into sections, and so add nothing to a label."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z]+")
_FILLER_WORDS = {"Specified", "Applicable", "Applied", "Included", "Defined", "Trade", "Referenced", "Formatted"}


def entries_for(element: Element, formatter: ValueFormatter) -> list[Group]:
    """Returns the entries for everything in an element that no term names."""
    name, inner = local_name(element), children(element)
    if name in _SIGNATURES:
        return []
    if is_file(element):
        return [_entry(name) | {"value": element.get("filename", "")}]
    # CII wraps a date or an indicator in one more element, which only states its format.
    if len(inner) == 1 and not len(inner[0]) and (kind_of(element) == "date" or name.endswith("Indicator")):
        return value_entry(element, "".join(element.itertext()).strip(), formatter)
    nested = [entry for child in inner for entry in entries_for(child, formatter)]
    return value_entry(element, own_text(element), formatter) + nest_under(element, nested)


def value_entry(element: Element, text: str, formatter: ValueFormatter) -> list[Group]:
    """Returns a list with the entry for the element's own text, or an empty list if that text says nothing."""
    name = local_name(element)
    if not text or (name, text) in _IMPLIED:
        return []
    entry = _entry(name) | {"value": formatter.by_element_name(text, element)}
    return [entry | {"unit": unit} if (unit := element.get("unitCode")) else entry]


def nest_under(element: Element, nested: list[Group]) -> list[Group]:
    """Puts the entries that were found inside the element under an entry with its name."""
    if not nested or _SECTION.fullmatch(name := local_name(element)):
        return nested
    return [_entry(name) | {"other": nested}]


def _entry(name: str) -> Group:
    return {"name": name, "label": _label(name)}


@lru_cache(maxsize=1024)
def _label(name: str) -> str:
    """Turns `SpecifiedAdvancePayment` into "Advance payment"."""
    words = [word if word.isupper() else word.lower() for word in _WORD.findall(name) if word not in _FILLER_WORDS]
    label = " ".join(words) or name
    return label[0].upper() + label[1:]
