"""Turns XML of any structure into plain data, and normalizes the names of fields."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from .....model.xml import Element
from ....formats.xml_elements import children, has_text, local_name, unindent

Fields = dict[str, Any]


def fields_of(element: Element, without: str = "") -> Fields:
    """Returns attributes and children by name, as JSON would have them. A name that repeats gives a list."""
    found: dict[str, list[Any]] = {
        name.rpartition("}")[2]: [value] for name, value in element.items() if "XMLSchema-instance}" not in name
    }
    if has_text(element):
        found["text"] = [unindent("".join(element.itertext()))]
    else:
        for child in children(element):
            if (name := local_name(child)) != without:
                inner = fields_of(child)
                found.setdefault(name, []).append(inner.get("text", "") if inner.keys() <= {"text"} else inner)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def tree_of(element: Element) -> dict[str, Any]:
    """Returns the element with its text and children in their order, for XML that mixes the two."""
    parts: list[Any] = [element.text]
    for child in element:
        parts += [tree_of(child) if local_name(child) else None, child.tail]
    attributes = {name.rpartition("}")[2]: value for name, value in element.items()}
    return {"tag": local_name(element), "attrs": attributes, "children": [part for part in parts if part]}


@lru_cache(maxsize=1024)
def field_name(label: str) -> str:
    """Normalizes a label: `First Name`, `first_name` and `firstName` all become `first-name`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", label)).lower()
    # This tests the Unicode category, because `\w` would cut Hindi and Thai words at their vowel marks.
    words = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in spaced).split()
    return "-".join(words) or label
