"""An Outlook item as a set of MAPI properties, which is what both .msg and winmail.dat store. See [MS-OXPROPS]."""

import struct
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self, TypeVar
from uuid import UUID

from ...encodings import Decoder, code_page_label

PropertyKey = int | tuple[UUID, int | str]
"""The number of a standard property, or the property set and the number or name of a named property."""
PropertyValue = int | float | datetime | str | bytes

OBJECT, STRING_8, STRING, BINARY, MULTIPLE = 0x0D, 0x1E, 0x1F, 0x102, 0x1000
"""The types of property whose size varies, and the flag for a list of values."""
ATTACHMENT_DATA, MESSAGE_CODE_PAGE, INTERNET_CODE_PAGE = 0x3701, 0x3FFD, 0x3FDE
EPOCH = datetime(1601, 1, 1, tzinfo=UTC)

_NUMBERS = {0x02: "<h", 0x03: "<i", 0x05: "<d", 0x0B: "<?"}
_TIME = 0x40
_NEVER = (datetime(4500, 1, 1, tzinfo=UTC) - EPOCH).total_seconds()
"""Outlook stores a date in the year 4500 or 4501 where there is none."""

_T = TypeVar("_T")


def property_set(number: int) -> UUID:
    return UUID(f"{number:08x}-0000-0000-c000-000000000046")


PUBLIC_STRINGS = property_set(0x20329)


class _Undecoded(bytes):
    """A string in the item's code page, which is known only when all properties have been read."""


@dataclass
class MapiItem:
    """A message, or one of its recipients or attachments."""

    values: dict[PropertyKey, list[PropertyValue]] = field(default_factory=dict[PropertyKey, list[PropertyValue]])
    recipients: list[Self] = field(default_factory=list[Self])
    attachments: list[Self] = field(default_factory=list[Self])
    is_incomplete: bool = False

    def add(self, key: PropertyKey, kind: int, data: bytes) -> None:
        """Adds a stored value to a property. Values of types that no printed field has are ignored."""
        if (value := _parse_value(kind, data)) is not None:
            self.values.setdefault(key, []).append(value)

    def all(self, key: PropertyKey, kind: type[_T]) -> list[_T]:
        return [value for value in self.values.get(key, ()) if isinstance(value, kind)]

    def get(self, kind: type[_T], *keys: PropertyKey) -> _T | None:
        """Returns the value of the first of these properties that is set."""
        return next((value for key in keys for value in self.all(key, kind)), None)

    def text(self, *keys: PropertyKey) -> str:
        """Returns the text of the first of these properties that has any."""
        return next(filter(None, (", ".join(self.all(key, str)).strip() for key in keys)), "")

    def decode_strings(self, decoder: Decoder, likely_label: str) -> None:
        """Decodes all strings together, because more text gives a better guess of an unstated code page."""
        lists = [values for item in (self, *self.recipients, *self.attachments) for values in item.values.values()]
        sample = (each for values in lists for each in values if isinstance(each, _Undecoded) and not each.isascii())
        label = code_page_label(self.get(int, MESSAGE_CODE_PAGE)) or likely_label
        encoding = decoder.encoding_of(b"\n".join(sample), label)
        for values in lists:
            values[:] = [each.decode(encoding, "replace") if isinstance(each, _Undecoded) else each for each in values]


def _parse_value(kind: int, data: bytes) -> PropertyValue | None:
    if kind in _NUMBERS:
        return struct.unpack_from(_NUMBERS[kind], data)[0]
    if kind == _TIME:
        seconds = int.from_bytes(data, "little") // 10_000_000
        return EPOCH + timedelta(seconds=seconds) if 86_400 < seconds < _NEVER else None
    if kind == STRING:
        return data.decode("utf-16-le", "replace").partition("\0")[0]
    if kind == STRING_8:
        return _Undecoded(data.partition(b"\0")[0])
    return data if kind in (BINARY, OBJECT) else None
