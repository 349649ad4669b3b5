"""Repairs a page's own dictionary. Each side of each of its boxes must be 3 to 14,400 units long (6.1.13)."""

import copy
import math

import pikepdf
from pikepdf import Array, Dictionary, Matrix, Object

from ....formats.pdf.objects import annotations_on, at, dictionary, entries, items, linked, number, numbers
from .actions import repair_actions
from .editor import Editor

_MIN_SIDE, _MAX_SIDE = 3, 14_400
_LETTER = [0, 0, 612, 792]
_INNER_BOXES = ("/CropBox", "/BleedBox", "/TrimBox", "/ArtBox")


def inherit_attributes(editor: Editor) -> None:
    # A page may inherit its size from the page tree, but not its resources (6.2.2).
    for node in linked([editor.pdf.Root.get("/Pages")], "/Kids"):
        for kid in linked(items(node.get("/Kids"))):
            for key in ("/MediaBox", "/CropBox", "/Resources"):
                if key in node and key not in kid:
                    kid[key] = node[key]
                    editor.changed |= key == "/Resources" and "/Kids" not in kid


def repair_page(editor: Editor, page: Object) -> None:
    editor.drop(page, ["/PresSteps"])
    repair_actions(editor, page)
    if not all(_sides(page.get("/MediaBox"))):
        editor.set(page, "/MediaBox", Array(_LETTER))  # As viewers show it.
    if (longest := max(_sides(page.MediaBox))) > _MAX_SIDE:
        _use_larger_units(editor, page, math.ceil(longest / _MAX_SIDE))
    if min(sides := _sides(page.MediaBox)) < _MIN_SIDE:
        corners = numbers(page.MediaBox)
        left, bottom = min(corners[::2]), min(corners[1::2])
        width, height = (max(side, _MIN_SIDE) for side in sides)
        editor.set(page, "/MediaBox", Array([left, bottom, left + width, bottom + height]))
    wrong = [box for box in _INNER_BOXES if not all(_MIN_SIDE <= side <= _MAX_SIDE for side in _sides(page.get(box)))]
    editor.drop(page, wrong)


def _sides(box: Object | None) -> tuple[float, float]:
    corners = numbers(box)
    return (abs(corners[2] - corners[0]), abs(corners[3] - corners[1])) if len(corners) == 4 else (0, 0)


def _use_larger_units(editor: Editor, page: Object, factor: int) -> None:
    """Makes the page's unit `factor` times as long, while the page keeps its size."""
    shrink = Matrix().scaled(1 / factor, 1 / factor)
    editor.set(page, "/UserUnit", number(page.get("/UserUnit"), 1) * factor)
    pikepdf.Page(page).contents_add(shrink.encode() + b" cm\n", prepend=True)
    for holder in (page, *annotations_on(page)):
        for key in ("/MediaBox", *_INNER_BOXES, "/Rect", "/QuadPoints"):
            if key in holder:
                holder[key] = Array(each / factor for each in numbers(holder[key]))
    # Patterns are placed in the page's own units, and other pages may share them.
    patterns = {name: copy.copy(dictionary(each)) for name, each in entries(at(page, "/Resources", "/Pattern"))}
    for pattern in patterns.values():
        own = numbers(pattern.get("/Matrix"))
        pattern.Matrix = ((Matrix(*own) if len(own) == 6 else Matrix()) @ shrink).as_array()
    if patterns:
        page.Resources = Dictionary(dict(entries(page.Resources)) | {"/Pattern": Dictionary(patterns)})
