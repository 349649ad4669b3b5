"""Queries on UNO objects that are the same in Writer, Calc and Impress."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

POINT = 2540 / 72
"""A point in hundredths of a millimetre, which is LibreOffice's unit of length."""


def find_all(pattern: str, searchable: Any) -> list[Any]:
    """Returns the ranges that match a regular expression. In a text document, it also searches headers and frames."""
    search = searchable.createSearchDescriptor()
    search.SearchString, search.SearchRegularExpression = pattern, True
    return list(searchable.findAll(search))


def shapes_in(group: Iterable[Any]) -> Iterator[Any]:
    """Yields the shapes of a page, with each group replaced by its members."""
    for shape in group:
        yield from shapes_in(shape) if shape.getShapeType().endswith(".GroupShape") else [shape]


def saved_at(model: Any, earliest_year: int = 1) -> datetime | None:
    """Returns the time at which the file was last saved, or else created, if the file states it."""
    properties = model.getDocumentProperties()
    for when in properties.ModificationDate, properties.CreationDate:
        if when.Year >= earliest_year:
            with suppress(ValueError):
                return datetime(when.Year, when.Month or 1, when.Day or 1, when.Hours, when.Minutes, when.Seconds)
    return None
