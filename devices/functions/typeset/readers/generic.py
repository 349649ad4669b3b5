"""The readers `fields` and `tree`, which take XML of any structure."""

from typing import Any

from .....model.xml import Element
from ....formats.xml_elements import local_name
from ..content.fields import fields_of
from . import ReaderContext


def read_fields(root: Element, context: ReaderContext) -> dict[str, Any]:
    return fields_of(root)


def read_tree(root: Element, context: ReaderContext) -> dict[str, Any]:
    """Returns the element with its text and children in their order, for XML that mixes the two."""
    children: list[Any] = [root.text]
    for child in root:
        children += [read_tree(child, context) if local_name(child) else None, child.tail]
    attributes = {name.rpartition("}")[2]: value for name, value in root.items()}
    return {"tag": local_name(root), "attrs": attributes, "children": [child for child in children if child]}
