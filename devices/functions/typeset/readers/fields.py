"""XML as JSON would have it: attributes and children by name, a list where a name repeats, text at the leaves."""

from typing import Any

from .....model.xml import Element
from ..content import local
from . import Reading


def read(root: Element, reading: Reading) -> dict[str, Any]:
    return fields_of(root)


def fields_of(element: Element, without: str = "") -> dict[str, Any]:
    found: dict[str, list[Any]] = {
        name.rpartition("}")[2]: [value] for name, value in element.items() if "XMLSchema-instance}" not in name
    }
    if _has_text(element):
        found["text"] = [_text(element)]
    else:
        for child in element:
            if (name := local(child)) and name != without:
                found.setdefault(name, []).append(_value(child))
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _value(element: Element) -> Any:
    fields = fields_of(element)
    return fields.get("text", "") if fields.keys() <= {"text"} else fields


def _has_text(element: Element) -> bool:
    return any(text and not text.isspace() for text in (element.text, *(child.tail for child in element)))


def _text(element: Element) -> str:
    """Without the indentation of the XML, but with its line ends."""
    return "\n".join(line.strip() for line in "".join(element.itertext()).strip().splitlines())
