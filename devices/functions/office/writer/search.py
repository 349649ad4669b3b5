"""Searches a text document that LibreOffice has loaded."""

from typing import Any


def find_all(pattern: str, model: Any) -> list[Any]:
    """The ranges that match a regular expression, also in headers, notes and frames."""
    search = model.createSearchDescriptor()
    search.SearchString, search.SearchRegularExpression = pattern, True
    return list(model.findAll(search))
