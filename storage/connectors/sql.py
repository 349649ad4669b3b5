"""A query as a source. The key is only ever a bound parameter."""

import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal

from lxml import etree
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from ...model.failure import Fault
from ...model.sources import SqlSource
from .connector import Lookup, ObjectMissing, Refused, SourceObject, is_utf8
from .database import MYSQL, ForeignDatabase, error_code
from .sql_keys import changes_key_silently, refuses_key, warns_of_key
from .sql_values import Row, as_text, keep_values_as_written, read_rows

_METADATA_COLUMNS = ("version", "name", "renditions")
_DECLARED_ENCODING = re.compile(r"""\A(\ufeff?<\?xml[^>]*?encoding\s*=\s*)["'][^"']*["']""")
_LETTER = r"A-Z_a-z\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0370-\u037d\u037f-\u1fff\u2070-\u218f\u3001-\ud7ff\uf900-\ufdcf"
"""What XML lets a name begin with."""
_NOT_IN_NAME = re.compile(rf"^(?![{_LETTER}])|[^{_LETTER}0-9.\u0300-\u036f-]")
_NOT_IN_XML = re.compile(r"[\0-\x08\x0e-\x1f\ufffe\uffff]")
_LINE_BREAK = re.compile(r"\r\n|[\r\v\f]")
_FALSE = re.compile(r"|[0.]+|f|false|n|no", re.IGNORECASE)

_MYSQL_CUT_RESULTS = (1260, 1301)
"""Warnings that a value was longer than `group_concat_max_len` or `max_allowed_packet`."""
_POSTGRESQL_BAD_ENCODING = ("22021", "22P05")


class SqlReader:
    def __init__(self, source: SqlSource) -> None:
        self._source = source
        self._database = ForeignDatabase(source.url)
        keep_values_as_written(self._database.engine)

    def describe(self, lookup: Lookup) -> SourceObject | None:
        if not self._source.describe:
            return None
        row = self._row(self._source.describe, lookup)
        if "version" not in row:
            raise Refused("'describe' gives no column 'version'")
        return _describe(row, has_file=not _FALSE.fullmatch(as_text(row.get("has_file", True)).strip()))

    @contextmanager
    def open(self, lookup: Lookup) -> Generator[SourceObject]:
        # The version is read first. Should the object change in between, it looks outdated and is fetched again.
        described = self.describe(lookup)
        if described and not described.has_file:
            yield described
        elif self._source.rows:
            yield replace(
                described or SourceObject(), content=_xml(self._source.rows, self._rows(self._source.query, lookup))
            )
        else:
            yield self._object(lookup, described)

    def _object(self, lookup: Lookup, described: SourceObject | None) -> SourceObject:
        row = self._row(self._source.query, lookup)
        content = _content(row)
        entry = replace(_describe(row, has_file=content is not None), content=[content or b""])
        if not described:
            return entry
        return replace(
            entry, version=described.version, name=described.name or entry.name, wanted=described.wanted or entry.wanted
        )

    def _row(self, query: str, lookup: Lookup) -> Row:
        first, *more = self._rows(query, lookup, most=2)
        if more:
            raise Fault("ambiguous-key", f"The key '{lookup['key']}' has several rows.", "Narrow the query.", "system")
        return {name.lower(): value for name, value in first.items()}

    def _rows(self, query: str, lookup: Lookup, most: int | None = None) -> Sequence[Row]:
        def rows_for(key: str | Decimal) -> list[Row]:
            with self._database.connected() as connection:
                return _execute(connection, query, lookup, key, most)

        rows = rows_for(lookup["key"])
        if not rows or changes_key_silently(self._database.engine.dialect.name, query, lookup["key"], rows, rows_for):
            raise ObjectMissing
        return rows


def _execute(connection: Connection, query: str, lookup: Lookup, key: str | Decimal, most: int | None) -> list[Row]:
    """Runs the query with `key` instead of the key in `lookup`."""
    lookup = {**lookup, "key": str(key)}
    try:
        result = connection.execute(text(query), {**lookup, "key": key})
    except DBAPIError as error:
        if refuses_key(error, query, lookup):
            return []  # Such as a word, where keys are numbers.
        if error_code(error) in _POSTGRESQL_BAD_ENCODING:
            raise _not_utf8("A column") from None
        raise
    if not result.returns_rows:
        raise Refused("its query gives no rows")
    if twice := [name for name, count in Counter(result.keys()).items() if count > 1]:
        raise Refused(f"its query gives two columns '{twice[0]}'")
    rows = read_rows(result, most)
    if rows and connection.dialect.name in MYSQL:  # MySQL only warns where other databases fail.
        for level, number, message in connection.exec_driver_sql("SHOW WARNINGS").all():
            if level != "Note" and warns_of_key(int(number), message, query, lookup):
                return []
            if int(number) in _MYSQL_CUT_RESULTS:
                raise Refused(message)
    return rows


def _describe(row: Row, has_file: bool) -> SourceObject:
    version, name, wanted = (_utf8_text(column, row.get(column)) for column in _METADATA_COLUMNS)
    return SourceObject(version, name, wanted, has_file)


def _content(row: Row) -> bytes | None:
    columns = ["content"] if "content" in row else [name for name in row if name not in _METADATA_COLUMNS]
    if len(columns) != 1:
        raise Refused("its query must give one column, or call one 'content', or else the source needs 'rows'")
    match value := row[columns[0]]:
        case None | bytes():
            return value
        case memoryview() | bytearray():
            return bytes(row[columns[0]])
        case str() if not is_utf8(value):  # SQLite has kept the bytes that it was given.
            return value.encode(errors="surrogateescape")
        case _:  # The database has decoded it, so an XML declaration's encoding is outdated.
            return _DECLARED_ENCODING.sub(r'\1"UTF-8"', as_text(value)).encode()


def _utf8_text(column: str, value: object) -> str:
    if not is_utf8(text := as_text(value)):
        raise _not_utf8(f"The column '{column}'")
    return text


def _not_utf8(what: str) -> Fault:
    return Fault("bad-text", f"{what} of the source holds text that is not UTF-8.", "Convert it in the database.")


def _xml(elements: str, rows: Sequence[Row]) -> Iterator[bytes]:
    """Yields a document with an element for each row, and in it an element for each column that is not NULL."""
    root_tag, row_tag = elements.split("/")
    tags = {column: _NOT_IN_NAME.sub("_", column) for column in rows[0]}
    yield f"<{root_tag}>\n".encode()  # The rows are written one by one, so that no tree of them all is built.
    for row in rows:
        record = etree.Element(row_tag)
        for column, value in row.items():
            if value is not None:
                # XML forbids control characters. Only Word's line breaks among them have a meaning to keep.
                text = _LINE_BREAK.sub("\n", _utf8_text(column, value))
                etree.SubElement(record, tags[column]).text = _NOT_IN_XML.sub("", text)
        yield etree.tostring(record, encoding="utf-8") + b"\n"
    yield f"</{root_tag}>\n".encode()
