"""Decodes the headers, file names and bodies of a MIME mail.

Python's `email` package parses the mail, but it cannot decode many of the charsets and mistakes in real mail.
"""

import base64
import codecs
import re
from email import message_from_bytes
from email.errors import HeaderParseError, InvalidBase64LengthDefect
from email.header import decode_header
from email.message import Message
from email.policy import Compat32

from ..encodings import Decoder

_ENCODED_WORD = r"=\?[\w*.:-]+\?[bBqQ]\?[ ->@-~]*\?="
_MAX_PARAMETERS_LENGTH = 8000
"""Python takes quadratic time to parse a header's parameters. The longest file name fits in this several times."""


class _OpaquePart(Message):
    """Keeps an enclosed mail as its bytes. Python would parse it, and cannot always write it out again as it was."""

    def get_content_type(self) -> str:
        return super().get_content_type().replace("message/", "enclosed/", 1)


class MimeMail:
    def __init__(self, data: bytes, decoder: Decoder) -> None:
        class RawHeaders(Compat32):
            """Python's policies replace bytes in headers that are not ASCII or UTF-8, and real mail has many."""

            def header_fetch_parse(self, name: str, value: str) -> str:
                if name.lower().startswith("content-"):
                    value = value[:_MAX_PARAMETERS_LENGTH]
                is_plain = value.isascii() and "\x1b" not in value  # ISO-2022-JP is ASCII with escapes.
                return value if is_plain else decoder.decode(value.encode("utf-8", "surrogateescape"))

        self._decoder = decoder
        self.root = message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), _OpaquePart, policy=RawHeaders())

    def header(self, name: str) -> str:
        return ", ".join(map(self._decode_header, self.root.get_all(name, [])))

    def file_name(self, part: Message) -> str:
        name = part.get_param("filename", header="Content-Disposition") or part.get_param("name") or ""
        if isinstance(name, str):
            return self._decode_header(name)
        label, _, value = name
        return self.decode(value.encode("raw-unicode-escape"), label)

    def text(self, body: Message) -> str:
        """Returns the text of a body, with the lines of `format=flowed` joined."""
        text = self.decode(content(body), body.get_content_charset()).replace("\r\n", "\n")
        if str(body.get_param("format")).lower() != "flowed":
            return text
        joint = "" if str(body.get_param("delsp")).lower() == "yes" else " "
        return re.sub(r"(?m)(?<!^--) \n(?=[^>\n])", joint, text)

    def _decode_header(self, header: str) -> str:
        unfolded = " ".join(line.strip() for line in header.split("\n"))
        return re.sub(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*", self._decode_words, unfolded).strip()

    def _decode_words(self, words: re.Match[str]) -> str:
        try:
            return "".join(self.decode(data, label) for data, label in decode_header(words[0]))
        except (HeaderParseError, TypeError):
            return words[0]

    def decode(self, data: bytes, label: str | None = None) -> str:
        return self._decoder.decode(data, trusted_charset(data, label))


def trusted_charset(data: bytes, label: str | None) -> str:
    """Returns the label, or "" if it is doubtful. Programs declare ASCII and UTF-8 without checking the text."""
    name = (label or "").partition("*")[0].lower()  # A language may follow the star.
    if name in ("utf-8", "utf8"):
        text = data.decode(errors="replace")
        broken = text.count("\ufffd")
        return name if len(data) - len(text) >= 4 * broken else ""  # A few broken characters do not disprove it.
    return "" if name in ("us-ascii", "ascii") else name


def media_type(part: Message) -> str:
    return Message.get_content_type(part)


def children(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [child for child in payload if isinstance(child, Message)]


def content(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    if not isinstance(payload, bytes):
        return b""
    undecoded = any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects)
    return _from_base64(payload) if undecoded else payload


def _from_base64(data: bytes) -> bytes:
    """Decodes as much as possible. Python refuses data that ends one character into a group of four."""
    digits = re.sub(rb"[^A-Za-z0-9+/]+", b"", data)
    return base64.b64decode((digits[:-1] if len(digits) % 4 == 1 else digits) + b"==")
