"""XML as JSON would have it: attributes and children by name, a list where a name repeats, text at the leaves."""

from typing import Any

from .....model.xml import Element
from ..content import has_text, local
from . import Reading


def read(root: Element, reading: Reading) -> dict[str, Any]:
    return fields_of(root)


def fields_of(element: Element, without: str = "") -> dict[str, Any]:
    found: dict[str, list[Any]] = {
        name.rpartition("}")[2]: [value] for name, value in element.items() if "XMLSchema-instance}" not in name
    }
    if has_text(element):
        found["text"] = [unindented("".join(element.itertext()))]
    else:
        for child in element:
            if (name := local(child)) and name != without:
                found.setdefault(name, []).append(_value(child))
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _value(element: Element) -> Any:
    fields = fields_of(element)
    return fields.get("text", "") if fields.keys() <= {"text"} else fields


def unindented(text: str) -> str:
    """Without the indentation of the XML, but with its line ends. Typst gives a tab no width."""
    return "\n".join(line.strip() for line in text.strip().replace("\t", " ").splitlines())
