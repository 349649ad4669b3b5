"""Makes room for the text that a first export of a document has cut off.

Text overflows a box or a row of fixed height if the author typed too much, or if a font here runs wider than theirs.
Only what holds some of the lost words is changed, so that the rest keeps its layout.
"""

import re
from typing import Any

from ....formats.text_check import Loss
from ..uno_objects import shapes_in

_MINIMUM_HEIGHT = 2  # SizeType.MIN
_FULL_WIDTH = 6  # HoriOrientation.FULL


def make_room(model: Any, loss: Loss) -> bool:
    """Lets the tables, frames and text boxes that hold lost words grow. Returns whether there are any."""
    tables = {table.getName() for table in model.getTextTables() if _grow_table(table, model, loss)}

    def holds_lost_words(content: Any) -> bool:
        return content.getName() in tables if _is_table(content) else loss.touches(content.getString())

    frames = [frame for frame in model.getTextFrames() if any(map(holds_lost_words, frame))]
    text_boxes = (shape for shape in shapes_in(model.getDrawPage()) if getattr(shape, "TextBox", False))
    boxes = [box for box in text_boxes if any(map(holds_lost_words, box.getText()))]
    for box in boxes:
        box.TextAutoGrowHeight = True
    for frame in frames:
        frame.SizeType = _MINIMUM_HEIGHT
    return bool(tables or frames or boxes)


def _is_table(content: Any) -> bool:
    return content.supportsService("com.sun.star.text.TextTable")


def _grow_table(table: Any, model: Any, loss: Loss) -> bool:
    """Lets the rows with lost words grow. A cell's name has its row, as in `B12` or, if it is split, `B12.1.2`."""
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
    # Asking for each cell is slow, and a table without merged cells can be read with one call.
    try:
        values = [value for row in table.getDataArray() for value in row]
    except Exception:  # The bridge cannot be relied on to raise UNO's exceptions as what they are.
        return True
    return not all(isinstance(value, str) for value in values) or loss.touches("\n".join(values))
