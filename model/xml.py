"""The parser for all XML. It never loads an entity, DTD or file, and it accepts HTML's names such as `&mdash;`."""

import re
from html.entities import html5
from json import detect_encoding

from lxml import etree

from .charsets import find_codec, to_utf8
from .failure import Fault

Element = etree._Element  # pyright: ignore[reportPrivateUsage]

_DECLARED_ENCODING = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml\s[^>]*encoding\s*=\s*.([\w-]+)")
_NAME_OR_CDATA = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)(\w{1,32};)|<!\[CDATA\[")
_LONGEST_MATCH = 34
_WINDOW = 1 << 20
_DOCTYPE_BYTES = 1 << 18


def parse(data: bytes, what: str, charset: str = "") -> Element:
    """Returns the root element, or raises a `Fault` about `what`. `charset` comes from a Content-Type header."""
    try:
        data, encoding = _resolve_encoding(data, charset)
        data = _with_numbered_characters(data.lstrip())
        if _has_long_doctype(data, encoding):
            raise Fault("limit-exceeded", f"{what} has a DOCTYPE of over {_DOCTYPE_BYTES:,} bytes.", "Leave it out.")
        parser = etree.XMLParser(encoding=encoding, resolve_entities=False, huge_tree=True, remove_comments=True)
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise Fault("malformed-xml", f"{what} is not well-formed XML: {error.msg}.", "Correct the XML.") from None
    except UnicodeDecodeError as error:
        message = f"{what} is not well-formed XML: it is not valid {error.encoding} text."
        raise Fault("malformed-xml", message, "Name the encoding that it really has, or send UTF-8.") from None
    dtd = root.getroottree().docinfo.internalDTD
    problems = [f"It declares '{entity.name}'" for entity in dtd.entities()] if dtd else []
    problems += [entry.message for entry in parser.error_log if entry.type_name == "WAR_UNDECLARED_ENTITY"]
    if problems:
        message = f"{what} relies on entities, which are never loaded. {problems[0]}."
        raise Fault("xml-entity", message, "Replace each entity with its text.")
    return root


def _resolve_encoding(data: bytes, charset: str) -> tuple[bytes, str | None]:
    """Returns the data for the parser, and the encoding that overrides the declared one, if any.

    As in RFC 7303, a byte order mark comes first, then the charset, and then the XML declaration.
    """
    marked = detect_encoding(data)  # XML is detected like JSON: by the byte order mark or the zero bytes.
    if not marked.startswith("utf-8"):
        return to_utf8(data, marked), "utf-8"
    # Real UTF-16 was handled above. .NET declares UTF-16 in any XML that it writes to a string, however it is sent.
    declared = match[1].lower() if (match := _DECLARED_ENCODING.match(data[:1000])) else b"utf-8"
    as_declared = data, "utf-8" if declared.startswith(b"utf-16") else None
    declares_utf8 = declared.startswith((b"utf-8", b"utf-16"))
    codec = find_codec(charset) if marked == "utf-8" else None
    # HTTP libraries declare ISO-8859-1 or UTF-8 by default, whatever they send.
    if not codec or codec.startswith("utf-16") or codec == ("utf-8" if declares_utf8 else "cp1252"):
        return as_declared
    try:
        return to_utf8(data, codec), "utf-8"
    except UnicodeError:
        if codec != "utf-8":
            raise
        return as_declared


def _has_long_doctype(data: bytes, encoding: str | None) -> bool:
    """Checks the DOCTYPE's length, because lxml copies it in one call during which no other thread can run."""
    if len(data) <= _DOCTYPE_BYTES or b"<!DOCTYPE" not in data:
        return False
    parser = etree.XMLPullParser(["start"], encoding=encoding, resolve_entities=False, huge_tree=True)
    parser.feed(data[:_DOCTYPE_BYTES])
    return next(parser.read_events(), None) is None


def _with_numbered_characters(data: bytes) -> bytes:
    """Replaces names such as `&mdash;` with numbers such as `&#8212;`, except within CDATA."""
    if b"&" not in data:
        return data
    result, copied, position = bytearray(), 0, 0
    while position < len(data):
        # Search a window at a time, because no other thread can run during a search.
        if not (match := _NAME_OR_CDATA.search(data, position, position + _WINDOW + _LONGEST_MATCH)):
            position += _WINDOW
        elif not match[1]:
            end = data.find(b"]]>", match.end())
            position = end if end >= 0 else len(data)
        else:
            position = match.end()
            if characters := html5.get(match[1].decode()):
                result += data[copied : match.start()] + b"".join(b"&#%d;" % ord(each) for each in characters)
                copied = position
    return b"".join([result, memoryview(data)[copied:]]) if copied else data
