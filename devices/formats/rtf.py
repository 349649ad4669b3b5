"""The tokens and character sets of the Rich Text Format (specification 1.9.1)."""

import re

TOKEN = re.compile(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:[^\\{}]++|\\'[0-9a-fA-F]{2})++)|\\.|[{}]", re.DOTALL)
"""Matches a control word and its number (groups 1 and 2), a piece of text (group 3), a control symbol or a brace."""
FONT_ENCODINGS = {
    **{0: "cp1252", 77: "mac_roman", 128: "cp932", 129: "cp949", 130: "johab", 134: "gb18030", 136: "big5hkscs"},
    **{161: "cp1253", 162: "cp1254", 163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257", 204: "cp1251"},
    **{222: "cp874", 238: "cp1250", 254: "cp437", 255: "cp850"},
}
"""The encoding for each value of `\\fcharset`."""
_ESCAPED_BYTE = re.compile(rb"\\'(..)|[\r\n]")


def unescape_text(text: bytes) -> bytes:
    """Returns the bytes that a text token stands for."""
    return _ESCAPED_BYTE.sub(lambda byte: bytes.fromhex((byte[1] or b"").decode()), text)


def escape_text(text: str) -> str:
    """Returns RTF markup that shows exactly `text`."""

    def escape(characters: re.Match[str]) -> str:
        return "".join(rf"\u{unit}?" for unit in memoryview(characters[0].encode("utf-16-le", "replace")).cast("h"))

    return r"\line ".join(re.sub(r"[^ -~]+|[\\{}]", escape, line) for line in text.splitlines())
