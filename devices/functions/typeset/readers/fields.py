"""XML as JSON would have it: attributes and children by name, a list where a name repeats, text at the leaves."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from .....model.xml import Element
from ....formats.xml_elements import children, has_text, local, unindented
from . import ReaderContext


def read(root: Element, reading: ReaderContext) -> dict[str, Any]:
    return fields_of(root)


def fields_of(element: Element, without: str = "") -> dict[str, Any]:
    found: dict[str, list[Any]] = {
        name.rpartition("}")[2]: [value] for name, value in element.items() if "XMLSchema-instance}" not in name
    }
    if has_text(element):
        found["text"] = [unindented("".join(element.itertext()))]
    else:
        for child in children(element):
            if (name := local(child)) != without:
                found.setdefault(name, []).append(_value(child))
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _value(element: Element) -> Any:
    fields = fields_of(element)
    return fields.get("text", "") if fields.keys() <= {"text"} else fields


@lru_cache(maxsize=1024)
def field_name(label: str) -> str:
    """`First Name`, `first_name` and `firstName` are all `first-name`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", label)).lower()
    # By category, since `\w` would cut Hindi and Thai words at their vowel marks.
    words = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in spaced).split()
    return "-".join(words) or label
