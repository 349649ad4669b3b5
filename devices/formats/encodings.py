"""Decodes text. This is the only place where an encoding is guessed, and chardet does the guessing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import chardet
import webencodings
from chardet import EncodingEra
from chardet.pipeline import orchestrator
from chardet.registry import REGISTRY, lookup_encoding

from ...model.document import Finding
from ...model.failure import Fault

# chardet rules out Japanese that is all hiragana, since those share their first byte, and has no setting for this. So
# it has an upper bound in the requirements, and a test fails if this constant stops working.
orchestrator._CJK_MIN_LEAD_DIVERSITY = 1  # pyright: ignore[reportPrivateUsage]

_CANDIDATES = [
    name
    for name, encoding in REGISTRY.items()
    if encoding.era & (EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO)
    and name not in ("iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14", "iso8859-16")
] + ["cp850", "cp852", "cp866", "mac-roman", "cp500"]
"""The encodings that are guessed. Each rare one that is added makes more guesses about short texts wrong."""
_PRIOR: dict[str | None, float] = {"cp1252": 1.5}
"""chardet judges by language, so a £ among numbers ties with the Ł of cp1250. This prefers the commoner encoding."""
_SURE_CONFIDENCE = 0.5
"""chardet's confidence is above this for Unicode, for a file's own declaration and for a few lines of Chinese."""

_CODE_PAGES = (
    {10000: "mac-roman", 20866: "koi8-r", 21866: "koi8-u", 51932: "euc-jp", 51949: "euc-kr"}
    | {54936: "gb18030", 65001: "utf-8"}
    | dict.fromkeys((50220, 50221, 50222), "iso-2022-jp")
)

_WITH_BYTE_ORDER_MARK = ("utf-8-sig", "utf-16", "utf-32")
_MULTI_BYTE = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949")
"""A short word in one of these may by chance be valid UTF-8 too."""
_WIDE = re.compile(rb"\xff\xfe|(\0\0)?\xfe\xff|([^\0]\0){2}|(\0[^\0]){2}")
"""Matches the start of UTF-16 and UTF-32 text, whose zero bytes are parts of characters."""
_NOT_ASCII = re.compile(r"\w{,12}[^\0-\xa0][\w.]{,12}")
"""Matches a word from which a person can tell whether the encoding is right."""


class EncodingGuess(NamedTuple):
    encoding: str | None
    """The encoding, or None for data that is not text."""
    sure: bool


def guess(data: bytes, among: Sequence[str] | None = None) -> EncodingGuess:
    candidates = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=among or _CANDIDATES,
        no_match_encoding=among[0] if among else "cp1252",
        empty_input_encoding=among[0] if among else "utf-8",
        prefer_superset=True,
        compat_names=False,
    )
    found = max(candidates, key=lambda each: each["confidence"] * _PRIOR.get(each["encoding"], 1))
    return EncodingGuess(found["encoding"], sure=found["confidence"] >= _SURE_CONFIDENCE or data.isascii())


class Decoder:
    """Decodes the texts in one file, and collects the findings about their encodings."""

    def __init__(self, name: str, encoding: str = "") -> None:
        """`encoding` is the job's parameter, which takes precedence over the file's own labels."""
        self._findings: dict[tuple[str, str], Finding] = {}
        self._name, self._named = name, _codec(encoding)
        if encoding and not self._named:
            raise Fault("bad-parameter", f"There is no encoding '{encoding}'.", "Name one such as cp1252 or gbk.")

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    def decode(self, data: bytes, label: str = "") -> str:
        encoding = self.encoding_of(data, label)
        try:
            return data.decode(encoding)
        except UnicodeError:
            self._report("encoding-wrong", encoding, f"was read as {encoding}, and has bytes that are not.")
            return data.decode(encoding, "replace")

    def encoding_of(self, data: bytes, label: str = "") -> str:
        """Returns the stated encoding, unless the data is Unicode, which mail programs often mislabel."""
        if stated := self._named or _codec(label):
            utf_8 = () if stated in _MULTI_BYTE else ("utf-8",)
            return guess(data, (stated, *utf_8, *_WITH_BYTE_ORDER_MARK)).encoding or stated
        return self._guess_and_report(data)

    def encoding_among(self, data: bytes, encodings: Sequence[str]) -> str:
        """Returns the encoding of a text whose format allows only some encodings."""
        if self._named and self._named in encodings:
            return self.encoding_of(data)
        return self._guess_and_report(data, encodings)

    def _guess_and_report(self, data: bytes, among: Sequence[str] | None = None) -> str:
        found = guess(data, among)
        encoding = found.encoding or "utf-8"
        if not found.sure:
            word = _NOT_ASCII.search(data.decode(encoding, "replace"))
            example = f", which gives '{word[0]}'" if word else ""
            self._report("encoding-guessed", encoding, f"states no encoding, and was read as {encoding}{example}.")
        return encoding

    def _report(self, code: str, encoding: str, what: str) -> None:
        message = f"'{self._name}' {what} The parameter 'encoding' names another."
        self._findings.setdefault((code, encoding), Finding(code, message))


def _codec(label: str) -> str | None:
    """Resolves a label as browsers do, since programs that write gb2312 or iso-8859-1 mean their supersets."""
    web = webencodings.lookup(label) or webencodings.lookup(lookup_encoding(label) or "")
    return lookup_encoding(web.codec_info.name if web and web.name != "replacement" else label)


def code_page_label(number: int | None) -> str:
    """Returns the codec for a Windows code page number, or "" if it is unknown or means only ASCII."""
    if number is None:
        return ""
    label = f"iso-8859-{number - 28590}" if 28590 < number <= 28606 else _CODE_PAGES.get(number, f"cp{number}")
    return _codec(label) or ""


def without_filler(data: bytes) -> bytes:
    """Drops a log's colour codes, and Ctrl-Z or zero bytes at the end. Zeros that pad a field become spaces."""
    if _WIDE.match(data):
        return data
    spaced = re.sub(rb"\0\0+", lambda zeros: b" " * len(zeros[0]), data.rstrip(b"\0\x1a"))
    return re.sub(rb"\x1b\[[\d;]*[mK]", b"", spaced)
