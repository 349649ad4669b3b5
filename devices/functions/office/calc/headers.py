"""Fixes the fields of page headers and footers that would show when and where the file was converted.

A workbook stores no value for them. The date and the time become those at which it was saved, and a path becomes the
file's name.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from ..libreoffice import LibreOffice
from .page import Page

_SHORT_DATE, _TIME_WITH_SECONDS = 21, 40  # Of NumberFormatIndex.


def fix_header_fields(page: Page, model: Any, office: LibreOffice) -> bool:
    """Says whether anything in the page style was changed."""
    is_changed = False
    for name in _contents_in_use(page):
        content = page.style.getPropertyValue(name)
        texts = (content.getLeftText(), content.getCenterText(), content.getRightText())
        if sum(_fix_fields(text, model, office) for text in texts):
            page.style.setPropertyValue(name, content)
            is_changed = True
    return is_changed


def _contents_in_use(page: Page) -> Iterator[str]:
    for part in page.headers_and_footers():
        yield f"RightPage{part}Content"
        if not page.style.getPropertyValue(f"{part}IsShared"):
            yield f"LeftPage{part}Content"
        if not page.style.getPropertyValue(f"FirstPage{part}IsShared"):
            yield f"FirstPage{part}Content"


def _fix_fields(text: Any, model: Any, office: LibreOffice) -> bool:
    if not text.getString():
        return False
    is_changed = False
    portions = [portion for paragraph in text for portion in paragraph]
    for portion in reversed(portions):  # Replacing one moves those after it.
        field = portion.getPropertyValue("TextField")
        if field and (fixed := _fixed_text(field, model, office)):
            portion.setString(fixed)
            is_changed = True
    return is_changed


def _fixed_text(field: Any, model: Any, office: LibreOffice) -> str:
    kind = field.getPresentation(True)
    if kind == "ExtFile":
        return unquote(model.getURL().rpartition("/")[2])
    return _saved(model, office, as_date=kind == "Date") if kind in ("Date", "Time", "ExtTime") else ""


def _saved(model: Any, office: LibreOffice, as_date: bool) -> str:
    """The date or the time at which the file was saved, in the job's locale. It is empty if the file does not say."""
    properties, epoch = model.getDocumentProperties(), model.getPropertyValue("NullDate")
    at = properties.ModificationDate if properties.ModificationDate.Year else properties.CreationDate
    try:
        saved = datetime(at.Year, at.Month, at.Day, at.Hours, at.Minutes, at.Seconds)
    except ValueError:
        return ""
    days = (saved - datetime(epoch.Year, epoch.Month, epoch.Day)).total_seconds() / (24 * 3600)
    default_locale = office.structure("com.sun.star.lang.Locale")()
    key = model.getNumberFormats().getFormatIndex(_SHORT_DATE if as_date else _TIME_WITH_SECONDS, default_locale)
    return office.number_formatter(model).convertNumberToString(key, days)
