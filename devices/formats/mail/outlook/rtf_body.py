"""Reads the text of an RTF body, or the HTML source that Outlook stores in it for an HTML mail. See [MS-OXRTFEX].

The library RTFDE is not used, because it takes about 30 times as long and cannot give the text of ordinary RTF.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter

from ...encodings import code_page_label
from ...rtf import FONT_ENCODINGS, TOKEN, unescape_text
from ..message import MailBody

_CHARACTERS = {
    **dict.fromkeys((b"par", b"line", b"row", b"\r", b"\n"), "\n"),
    **{b"tab": "\t", b"cell": "\t", b"~": "\xa0", b"_": "\u2011", b"bullet": "•", b"endash": "–", b"emdash": "—"},
    **{b"lquote": "‘", b"rquote": "’", b"ldblquote": "“", b"rdblquote": "”"},
}
_NOT_TEXT = (b"*", b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict")
"""These start a group that holds no text. A star does so unless `htmltag` follows it."""
_UNICODE = "utf-16-le"


@dataclass
class _BodyGroup:
    encoding: str
    is_text: bool = True
    is_rtf_only: bool = False
    """Whether the group only imitates the HTML, for programs that show the RTF."""
    fallback_size: int = 1
    """How many bytes follow a Unicode character, for readers that do not know Unicode."""


def read_rtf_body(rtf: bytes) -> MailBody:
    runs = groupby(_text_runs(rtf), key=itemgetter(0))
    text = "".join(b"".join(data for _, data in run).decode(encoding, "replace") for encoding, run in runs)
    origin = re.search(rb"\\from(html|text)", rtf[:200])
    return MailBody(text, is_html=origin[1] == b"html") if origin else MailBody(text, rtf=rtf.rstrip(b"\0"))


def rtf_encoding(rtf: bytes) -> str:
    stated = re.search(rb"\\ansicpg(\d{1,5})", rtf[:200])
    return code_page_label(int(stated[1])) if stated else ""


def _text_runs(rtf: bytes) -> Iterator[tuple[str, bytes]]:
    """Yields the pieces of the text, each with its encoding. A character may be split between two pieces."""
    default = rtf_encoding(rtf) or "cp1252"
    fonts = {
        int(font): FONT_ENCODINGS.get(int(charset))
        for font, charset in re.findall(rb"\\f(\d{1,9})(?:\\[a-z]+ ?){,3}\\fcharset(\d{1,3})", rtf)
    }
    group, outer_groups, to_skip = _BodyGroup(default), list[_BodyGroup](), 0
    for token in TOKEN.finditer(rtf):
        word, number = token[1] or token[0][1:], int(token[2] or 1)
        encoding, data = group.encoding, b""
        if token[0] == b"{":
            outer_groups.append(replace(group))
        elif token[0] == b"}":
            group, to_skip = outer_groups.pop() if outer_groups else group, 0
        elif token[3] or word in (b"\\", b"{", b"}"):
            data = unescape_text(token[3].replace(b"\0", b"")) if token[3] else word
            data, to_skip = data[to_skip:], max(0, to_skip - len(data))
        elif word in _CHARACTERS:
            encoding, data = _UNICODE, _CHARACTERS[word].encode(_UNICODE)
        elif word == b"u":
            encoding, data, to_skip = _UNICODE, (number & 0xFFFF).to_bytes(2, "little"), group.fallback_size
        elif word in _NOT_TEXT:
            group.is_text = False
        elif word == b"htmltag":
            group = _BodyGroup(default, fallback_size=group.fallback_size)
        elif word == b"htmlrtf":
            group.is_rtf_only = number != 0
        elif word == b"uc":
            group.fallback_size = max(0, number)
        elif word == b"f":
            group.encoding = fonts.get(number) or default
        if data and group.is_text and not group.is_rtf_only:
            yield encoding, data
