"""The text of an RTF body. For a mail written in HTML, Outlook hides the HTML source in it. See [MS-OXRTFEX].

The library RTFDE is not used, because it takes about 30 times as long and cannot give the text of ordinary RTF.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter

from ..encodings import code_page_label
from .message import Body

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,9})? ?|\\'(?P<hex>[0-9a-fA-F]{2})|\\(?P<symbol>.)"
    rb"|(?P<brace>[{}])|(?P<text>[^\\{}\r\n\0]+)",
    re.DOTALL,
)
_CHARACTERS = dict.fromkeys((b"par", b"line", b"row", b"\r", b"\n"), "\n") | {
    b"tab": "\t",
    b"cell": "\t",
    b"~": "\xa0",
    b"_": "\u2011",
    b"bullet": "•",
    b"endash": "–",
    b"emdash": "—",
    b"lquote": "‘",
    b"rquote": "’",
    b"ldblquote": "“",
    b"rdblquote": "”",
}
_NOT_TEXT = (b"*", b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict")
"""These start a group that holds no text. A star does so unless `htmltag` follows it."""
_CODE_PAGES = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256} | {
    0: 1252,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
}
"""By the number that a font gives for its character set."""
_UNICODE = "utf-16-le"


@dataclass
class _Group:
    encoding: str
    is_text: bool = True
    is_rtf_only: bool = False
    """Set for what only imitates the HTML, for readers that show the RTF."""
    fallback_size: int = 1
    """How many bytes follow a Unicode character, for readers that do not know Unicode."""


def body_of(rtf: bytes) -> Body:
    runs = groupby(_runs(rtf), key=itemgetter(0))
    text = "".join(b"".join(data for _, data in run).decode(encoding, "replace") for encoding, run in runs)
    origin = re.search(rb"\\from(html|text)", rtf[:200])
    return Body(text, is_html=origin[1] == b"html") if origin else Body(text, rtf=rtf.rstrip(b"\0"))


def encoding_of(rtf: bytes) -> str:
    stated = re.search(rb"\\ansicpg(\d{1,5})", rtf[:200])
    return code_page_label(int(stated[1])) if stated else ""


def _runs(rtf: bytes) -> Iterator[tuple[str, bytes]]:
    """The pieces of the text, each with its encoding. A character may be divided between two pieces."""
    default = encoding_of(rtf) or "cp1252"
    fonts = {
        int(font): code_page_label(_CODE_PAGES.get(int(charset)))
        for font, charset in re.findall(rb"\\f(\d{1,9})(?:\\[a-z]+ ?){,3}\\fcharset(\d{1,3})", rtf)
    }
    group, outer_groups, to_skip = _Group(default), list[_Group](), 0
    for token in _TOKEN.finditer(rtf):
        word, number = token["word"] or token["symbol"], int(token["number"] or 1)
        encoding, data = group.encoding, b""
        if token["brace"] == b"{":
            outer_groups.append(replace(group))
        elif token["brace"]:
            group, to_skip = outer_groups.pop() if outer_groups else group, 0
        elif word is None or word in (b"\\", b"{", b"}"):
            data = word or token["text"] or bytes.fromhex(token["hex"].decode())
            data, to_skip = data[to_skip:], max(0, to_skip - len(data))
        elif word in _CHARACTERS:
            encoding, data = _UNICODE, _CHARACTERS[word].encode(_UNICODE)
        elif word == b"u":
            encoding, data, to_skip = _UNICODE, (number & 0xFFFF).to_bytes(2, "little"), group.fallback_size
        elif word in _NOT_TEXT:
            group.is_text = False
        elif word == b"htmltag":
            group = _Group(default, fallback_size=group.fallback_size)
        elif word == b"htmlrtf":
            group.is_rtf_only = number != 0
        elif word == b"uc":
            group.fallback_size = max(0, number)
        elif word == b"f":
            group.encoding = fonts.get(number) or default
        if data and group.is_text and not group.is_rtf_only:
            yield encoding, data
