"""The one way XML is read: no entity, DTD or file is ever loaded, and named characters such as `&mdash;` work."""

import codecs
import re
from html.entities import html5

from lxml import etree

from .failure import Fault

Element = etree._Element  # pyright: ignore[reportPrivateUsage]

_NAMED_CHARACTER = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)(\w+;)|<!\[CDATA\[.*?(?:]]>|\Z)", re.DOTALL)
_DECLARES_UTF16 = re.compile(rb"(?:\xef\xbb\xbf)?<\?xml[^>]{,40}encoding=.utf-16", re.IGNORECASE)


def parse(data: bytes, what: str) -> Element:
    """The root of an XML document, or a `Fault` that says where `what` is broken."""
    try:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data, encoding = data.decode("utf-16").encode(), "utf-8"
        else:  # .NET declares UTF-16 in whatever it writes to a string, which is then sent as UTF-8.
            encoding = "utf-8" if _DECLARES_UTF16.match(data) else None
        parser = etree.XMLParser(encoding=encoding, resolve_entities=False, huge_tree=True, remove_comments=True)
        root = etree.fromstring(_with_numbered_characters(data.lstrip()), parser)
    except (etree.XMLSyntaxError, UnicodeError) as error:
        reason = error.msg if isinstance(error, etree.XMLSyntaxError) else error
        raise Fault("malformed-xml", f"{what} is not well-formed XML: {reason}.", "Mend the XML.") from None
    dtd = root.getroottree().docinfo.internalDTD
    problems = [f"It declares '{entity.name}'" for entity in dtd.entities()] if dtd else []
    problems += [entry.message for entry in parser.error_log if entry.type_name == "WAR_UNDECLARED_ENTITY"]
    if problems:
        message = f"{what} relies on entities, which are never loaded. {problems[0]}."
        raise Fault("xml-entity", message, "Write the text out.")
    return root


def _with_numbered_characters(data: bytes) -> bytes:
    """`&mdash;` becomes `&#8212;`, except within CDATA."""

    def numbered(match: re.Match[bytes]) -> bytes:
        characters = html5.get((match[1] or b"").decode())
        return b"".join(b"&#%d;" % ord(character) for character in characters) if characters else match[0]

    return _NAMED_CHARACTER.sub(numbered, data) if b"&" in data else data
