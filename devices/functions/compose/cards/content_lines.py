# pyright: reportUnknownVariableType=false
"""Reads the syntax that iCalendar and vCard share: lines such as `NAME;PARAMETER=a:value`, in nested components.

Only vobject's line parser is used. Its component parser refuses a whole file for one odd value, and keeps the time
zones of each file for the next.
"""

import base64
import io
import quopri
import re
from dataclasses import dataclass, field
from typing import Self

from vobject.base import ParseError, getLogicalLines, parseLine

from ....formats.encodings import Decoder

_ENCODINGS = ("QUOTED-PRINTABLE", "BASE64", "B", "8BIT", "7BIT")


@dataclass(frozen=True)
class CardProperty:
    name: str
    parameters: dict[str, str]
    value: str
    """The value with its escapes, because an unescaped semicolon divides some values."""
    group: str = ""

    @property
    def text(self) -> str:
        return unescape_value(self.value)

    @property
    def content(self) -> bytes | None:
        """The file that the property holds, if it holds one."""
        address = re.match(r"data:[^,]*;base64\\?,", self.value)
        if not address and self.parameters.get("ENCODING", "").upper() not in ("B", "BASE64"):
            return None
        digits = re.sub(r"[^A-Za-z0-9+/]", "", self.value[address.end() if address else 0 :])
        return base64.b64decode((digits[:-1] if len(digits) % 4 == 1 else digits) + "==")


@dataclass
class CardComponent:
    name: str
    properties: list[CardProperty] = field(default_factory=list[CardProperty])
    children: list[Self] = field(default_factory=list[Self])

    def text(self, name: str) -> str:
        return next((each.text for each in self.properties if each.name == name), "")


def parse_components(text: str) -> list[CardComponent]:
    """Returns the outermost components. A line that is no property is kept whole, under the name `OTHER`.

    Raises `ValueError` for text outside all components.
    """
    open_components = [file := CardComponent("")]
    for line, _ in getLogicalLines(io.StringIO(text.replace("\r\r\n", "\n"), newline=None)):
        if not line.strip():
            continue
        each = _parse_line(line)
        if each.name == "BEGIN":
            open_components[-1].children.append(child := CardComponent(each.value.strip().upper()))
            open_components.append(child)
        elif len(open_components) == 1 or len(open_components) > 10:
            raise ValueError("The components are not nested properly.")
        elif each.name == "END":
            open_components.pop()
        else:
            open_components[-1].properties.append(each)
    return file.children


def unescape_value(value: str) -> str:
    return re.sub(r"\\([\\,;:nN\"])", lambda escape: "\n" if escape[1] in "nN" else escape[1], value).strip()


def _parse_line(line: str) -> CardProperty:
    try:
        name, listed, value, group = parseLine(line)
    except ParseError:
        return CardProperty("OTHER", {}, line)
    values: dict[str, list[str]] = {}
    for key, *given in listed:
        # vCard 2.1 writes TEL;WORK for TEL;TYPE=WORK.
        implied = "ENCODING" if key.upper() in _ENCODINGS else "TYPE"
        values.setdefault(key.upper() if given else implied, []).extend(given or [key])
    parameters = {key: ",".join(given) for key, given in values.items()}
    if parameters.get("ENCODING", "").upper() == "QUOTED-PRINTABLE":
        value = Decoder("").decode(quopri.decodestring(value.encode()), parameters.get("CHARSET", ""))
    return CardProperty(name.upper(), parameters, value, group or "")
