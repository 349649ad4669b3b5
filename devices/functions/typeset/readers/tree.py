"""XML with text and elements mixed, in their order."""

from typing import Any

from .....model.xml import Element
from ....formats.xml_elements import local
from . import ReaderContext


def read(root: Element, reading: ReaderContext) -> dict[str, Any]:
    children: list[Any] = [root.text]
    for child in root:
        children += [read(child, reading) if local(child) else None, child.tail]
    attributes = {name.rpartition("}")[2]: value for name, value in root.items()}
    return {"tag": local(root), "attrs": attributes, "children": [child for child in children if child]}
