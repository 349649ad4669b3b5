"""Makes room for the text that a first export of a document has cut off.

Text overflows a box or a row of fixed height if the author typed too much, or if a font here runs wider than theirs.
Only what holds some of the lost words is changed, so that the rest keeps its layout.
"""

import re
from collections.abc import Iterator
from typing import Any

from ....formats.text_check import Loss

_MINIMUM_HEIGHT = 2  # SizeType.MIN
_FULL_WIDTH = 6  # HoriOrientation.FULL


def make_room(model: Any, loss: Loss) -> bool:
    """Returns whether anything holds some of the lost words."""
    tables = {table.getName() for table in model.getTextTables() if _grow_table(table, model, loss)}

    def holds_lost_words(content: Any) -> bool:
        return content.getName() in tables if _is_table(content) else loss.touches(content.getString())

    frames = [frame for frame in model.getTextFrames() if any(map(holds_lost_words, frame))]
    boxes = [box for box in _text_boxes(model.getDrawPage()) if any(map(holds_lost_words, box.getText()))]
    for box in boxes:
        box.TextAutoGrowHeight = True
    for frame in frames:
        frame.SizeType = _MINIMUM_HEIGHT
    return bool(tables or frames or boxes)


def _text_boxes(shapes: Any) -> Iterator[Any]:
    for shape in shapes:
        if shape.getShapeType().endswith(".GroupShape"):
            yield from _text_boxes(shape)
        elif getattr(shape, "TextBox", False):
            yield shape


def _is_table(content: Any) -> bool:
    return content.supportsService("com.sun.star.text.TextTable")


def _grow_table(table: Any, model: Any, loss: Loss) -> bool:
    """A cell's name holds the number of its row, as in `B12` or, for a part of a split cell, `B12.1.2`."""
    if not _may_hold_lost_words(table, loss):
        return False
    names = [name for name in table.getCellNames() if loss.touches(table.getCellByName(name).getString())]
    if not names:
        return False
    table.Split = True
    for number in {int(re.findall(r"\d+", name)[0]) for name in names}:
        row = table.getRows().getByIndex(number - 1)
        row.IsAutoHeight = row.IsSplitAllowed = True
    style = table.getCellByName(names[0]).getStart().PageStyleName or "Standard"
    page = model.getStyleFamilies().getByName("PageStyles").getByName(style)
    if table.Width > page.Width - page.LeftMargin:
        table.HoriOrient = _FULL_WIDTH
    return True


def _may_hold_lost_words(table: Any, loss: Loss) -> bool:
    """Asking for each cell is slow, and a table without merged cells can be read with one call."""
    try:
        values = [value for row in table.getDataArray() for value in row]
    except Exception:  # The bridge cannot be relied on to raise UNO's exceptions as what they are.
        return True
    return not all(isinstance(value, str) for value in values) or loss.touches("\n".join(values))
