"""Sets the automatic dates of a loaded presentation to the day on which it was last saved.

A .ppt file stores no value for them, and OpenDocument stores none for a slide's footer. The day of saving is what the
author last saw.
"""

import re
from datetime import datetime
from typing import Any

_DATE_STYLES = {3: "yMMMMEEEEd", 6: "yMMMd", 7: "yMMMMd", 8: "yMMMMEd", 9: "yMMMMEEEEd"}
"""The skeleton (of Unicode's CLDR) for each of LibreOffice's long date formats. All others are short."""
_TIME_STYLES = {3: "Hm", 6: "hm", 7: "hms", 8: "hms", 9: "hm", 10: "hms", 11: "hms"}


def may_show_now(text: str) -> bool:
    """Returns whether the text has this year or a time in it. Only then is the slow search for fields needed."""
    return bool(re.search(rf"{datetime.now():%y}\b|\d:\d\d", text))


def freeze_fields(text: Any, when: datetime) -> None:
    portions = [each for paragraph in text for each in paragraph if each.TextPortionType == "TextField"]
    for portion in reversed(portions):
        field = portion.TextField
        if field.supportsService("com.sun.star.text.textfield.DateTime") and not field.IsFixed:
            date_format, time_format = (field.NumberFormat or 2, 0) if field.IsDate else (0, field.NumberFormat or 2)
            portion.setString(_formatted(when, date_format, time_format, portion.CharLocale))


def freeze_footer(slide: Any, when: datetime, model: Any) -> None:
    if slide.IsDateTimeVisible and not slide.IsDateTimeFixed:
        time_format, date_format = divmod(slide.DateTimeFormat, 16)
        slide.DateTimeText = _formatted(when, date_format or (0 if time_format else 2), time_format, model.CharLocale)
        slide.IsDateTimeFixed = True


def _formatted(when: datetime, date_format: int, time_format: int, locale: Any) -> str:
    """Formats the date and the time. A format of 0 leaves that part out."""
    from babel import dates, localedata

    names = f"{locale.Language}_{locale.Country}", locale.Language, "en_US"
    known = next(name for name in names if name and localedata.exists(name))
    skeletons = [_DATE_STYLES.get(date_format, "yMd")] if date_format else []
    skeletons += [_TIME_STYLES.get(time_format, "Hms")] if time_format else []
    return " ".join(dates.format_skeleton(each, when, locale=known) for each in skeletons).replace("\u202f", " ")
