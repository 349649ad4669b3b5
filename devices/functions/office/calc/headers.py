"""Fixes the fields of page headers and footers that would show when and where the file was converted.

A workbook stores no value for them. The date and the time become those at which it was saved, and a path becomes the
file's name.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from ..uno_objects import saved_at
from .page_style import PageStyle
from .sheet import Sheet

_SHORT_DATE, _TIME_WITH_SECONDS = 21, 40  # From NumberFormatIndex.


def fix_header_fields(sheet: Sheet, page: PageStyle) -> bool:
    """Returns whether anything in the page style was changed."""
    is_changed = False
    for name in _contents_in_use(page):
        content = page.style.getPropertyValue(name)
        texts = (content.getLeftText(), content.getCenterText(), content.getRightText())
        if sum(_fix_fields(text, sheet) for text in texts):
            page.style.setPropertyValue(name, content)
            is_changed = True
    return is_changed


def _contents_in_use(page: PageStyle) -> Iterator[str]:
    for part in page.headers_and_footers():
        yield f"RightPage{part}Content"
        if not page.style.getPropertyValue(f"{part}IsShared"):
            yield f"LeftPage{part}Content"
        if not page.style.getPropertyValue(f"FirstPage{part}IsShared"):
            yield f"FirstPage{part}Content"


def _fix_fields(text: Any, sheet: Sheet) -> bool:
    if not text.getString():
        return False
    is_changed = False
    portions = [portion for paragraph in text for portion in paragraph]
    for portion in reversed(portions):  # Replacing one moves those after it.
        field = portion.getPropertyValue("TextField")
        if field and (fixed := _fixed_text(field, sheet)):
            portion.setString(fixed)
            is_changed = True
    return is_changed


def _fixed_text(field: Any, sheet: Sheet) -> str:
    kind = field.getPresentation(True)
    if kind == "ExtFile":
        return unquote(sheet.model.getURL().rpartition("/")[2])
    return _format_saved_time(sheet, as_date=kind == "Date") if kind in ("Date", "Time", "ExtTime") else ""


def _format_saved_time(sheet: Sheet, as_date: bool) -> str:
    """Returns the date or time at which the file was saved, in the job's locale, or "" if the file does not say."""
    model, office = sheet.model, sheet.office
    if not (saved := saved_at(model)):
        return ""
    epoch = model.getPropertyValue("NullDate")
    days = (saved - datetime(epoch.Year, epoch.Month, epoch.Day)).total_seconds() / (24 * 3600)
    default_locale = office.structure("com.sun.star.lang.Locale")()
    key = model.getNumberFormats().getFormatIndex(_SHORT_DATE if as_date else _TIME_WITH_SECONDS, default_locale)
    return office.number_formatter(model).convertNumberToString(key, days)
