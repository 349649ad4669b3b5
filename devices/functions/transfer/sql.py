"""A query as a source. The key is only ever a bound parameter."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, time
from typing import Any
from xml.sax.saxutils import escape

import msgspec
from sqlalchemy import text
from sqlalchemy.exc import DataError

from ....model.failure import Fault
from ....model.sources import SqlSource
from .database import ForeignDatabase
from .places import Clues, Entry, Missing, Refused

Row = dict[str, Any]

_ABOUT = ("version", "name", "renditions")
_DECLARED_ENCODING = re.compile(r"""\A(\ufeff?<\?xml[^>]*?encoding\s*=\s*)["'][^"']*["']""")


class Reader:
    def __init__(self, source: SqlSource) -> None:
        self._source = source
        self._database = ForeignDatabase(source.url)

    def describe(self, clues: Clues) -> Entry | None:
        if not self._source.describe:
            return None
        row = self._row(self._source.describe, clues)
        if "version" not in row:
            raise Refused("'describe' gives no column 'version'")
        return _entry(row, has_file=bool(row.get("has_file", True)))

    @contextmanager
    def open(self, clues: Clues) -> Generator[Entry]:
        # The version is read first. Should the object change in between, it looks outdated and is fetched again.
        about = self.describe(clues)
        if about and not about.has_file:
            yield about
        elif self._source.rows:
            yield replace(about or Entry(), content=_xml(self._source.rows, self._rows(self._source.query, clues)))
        else:
            row = self._row(self._source.query, clues)
            content = _content(row)
            told = _entry(row, has_file=content is not None)
            if about:
                told = Entry(about.version, about.name or told.name, about.wanted or told.wanted, told.has_file)
            yield replace(told, content=[content or b""])

    def _row(self, query: str, clues: Clues) -> Row:
        first, *more = self._rows(query, clues, most=2)
        if more:
            raise Fault("ambiguous-key", f"The key '{clues['key']}' has several rows.", "Narrow the query.", "system")
        return {name.lower(): value for name, value in first.items()}

    def _rows(self, query: str, clues: Clues, most: int | None = None) -> Sequence[Row]:
        with self._database.connected() as connection:
            try:
                result = connection.execute(text(query), dict(clues))
            except DataError as error:
                if any(clue and clue in str(error.orig) for clue in clues.values()):
                    raise Missing from None  # Such as a word, where keys are numbers.
                raise
            if not result.returns_rows:
                raise Refused("its query gives no rows")
            with result:
                rows = result.mappings().fetchmany(most) if most else result.mappings().all()
        if not rows:
            raise Missing
        return [dict(row) for row in rows]


def _entry(row: Row, has_file: bool) -> Entry:
    version, name, wanted = (_text(row.get(column)) for column in _ABOUT)
    return Entry(version, name, wanted, has_file)


def _content(row: Row) -> bytes | None:
    columns = ["content"] if "content" in row else [name for name in row if name not in _ABOUT]
    if len(columns) != 1:
        raise Refused("its query must give one column, or call one 'content', or else the source needs 'rows'")
    match value := row[columns[0]]:
        case None | bytes():
            return value
        case memoryview() | bytearray():
            return bytes(row[columns[0]])
        case _:  # The database has decoded it, so an encoding that XML declares holds no longer.
            return _DECLARED_ENCODING.sub(r'\1"UTF-8"', _text(value)).encode()


def _text(value: Any) -> str:
    match value:
        case None:
            return ""
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.hex()
        case bool() | dict() | list():
            return msgspec.json.encode(value).decode()
        case _:
            return str(value)


def _xml(elements: str, rows: Sequence[Row]) -> Iterator[bytes]:
    """An element for each row, and in it one for each column that is not NULL."""
    root, record = elements.split("/")
    tags = {column: re.sub(r"^(?=[\d.-])|[^\w.-]", "_", column) for column in rows[0]}
    yield f"<{root}>\n".encode()
    for row in rows:
        fields = (f"<{tags[name]}>{escape(_text(v))}</{tags[name]}>" for name, v in row.items() if v is not None)
        yield f"<{record}>{''.join(fields)}</{record}>\n".encode()
    yield f"</{root}>\n".encode()
