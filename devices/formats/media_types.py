# pyright: reportUnknownMemberType=false
"""Detects a file's media type from its content, and knows which operation converts that type.

libmagic finds the family of formats. It sees only the start of a file, so zip and OLE files are told apart by their
directory, and mails are recognised with Python's header parser.
"""

import base64
import csv
import re
import struct
import zipfile
from email.parser import BytesHeaderParser
from pathlib import Path

import magic
import olefile

from .declarations import PDF
from .encodings import guess, without_filler
from .faults import BROKEN_ZIP, damaged
from .images import RASTER_TYPES
from .office.compound_file import CompoundFile
from .office.media_types import DOC, FILTERS, OFFICE_ENCRYPTED, OLD_POWERPOINT, OOXML, PPT, RTF, XLS

MAIL, MAILBOX, OUTLOOK = "message/rfc822", "application/mbox", "application/vnd.ms-outlook"
TNEF, TNEF_SIGNATURE = "application/vnd.ms-tnef", b"\x78\x9f\x3e\x22"
MAILS = (MAIL, MAILBOX, OUTLOOK, TNEF)
SIGNED = "application/pkcs7-mime"
"""A file inside a CMS signature. The same type stands for one that is encrypted with CMS."""
ZIP, TAR, XPS, EPUB = "application/zip", "application/x-tar", "application/oxps", "application/epub+zip"
RAR, SEVEN_ZIP = "application/x-rar", "application/x-7z-compressed"
CALENDAR, CONTACTS = "text/calendar", "text/vcard"
MARKDOWN = "text/markdown"
E_INVOICE = "application/vnd.oakgall.e-invoice+xml"
COMPRESSED = {"application/gzip": "gzip", "application/x-bzip2": "bz2", "application/x-xz": "lzma"}
"""The module of the standard library that opens each type of compressed file."""

MAILBOX_SEPARATOR = re.compile(rb"(?m)^From \S+ .{,200}\d\d:\d\d.{,200}\n(?=[\w-]+:)")

_CERTAIN = {TAR, RAR, SEVEN_ZIP, *COMPRESSED, *RASTER_TYPES, RTF, "application/postscript"}
_ZIP_MEMBERS = {
    r"word/[^/]+\.xml": f"{OOXML}.wordprocessingml.document",
    r"xl/workbook\.xml": f"{OOXML}.spreadsheetml.sheet",
    r"xl/workbook\.bin": "application/vnd.ms-excel.sheet.binary.macroEnabled.12",
    r"ppt/presentation\.xml": f"{OOXML}.presentationml.presentation",
    r"visio/document\.xml": "application/vnd.ms-visio.drawing",
    r"[^/]+\.fdseq(/.*)?": XPS,
}
_OLE_STREAMS = {
    "EncryptedPackage": OFFICE_ENCRYPTED,
    "WordDocument": DOC,
    "Workbook": XLS,
    "Book": XLS,
    "PP97_DUALSTORAGE": PPT,  # Saved for both PowerPoint 95 and 97.
    "PersistentStorage Directory": OLD_POWERPOINT,
    "PowerPoint Document": PPT,
    "PP40": OLD_POWERPOINT,
    "VisioDocument": "application/vnd.visio",
    "__properties_version1.0": OUTLOOK,
}
_XML_ROOTS = {
    r"(\w+:)?svg\b": "image/svg+xml",
    r"html\b": "text/html",
    r"office:document\b": "application/vnd.oasis.opendocument.flat-xml",
    r"(w:wordDocument|pkg:package|(ss:)?Workbook(?=[^>]*office:spreadsheet))\b": "application/vnd.ms-office.flat-xml",
    r"([\w.-]+:)?(Invoice|CreditNote)\s[^>]*:ubl:schema:xsd:(Invoice|CreditNote)-2": E_INVOICE,
    r"([\w.-]+:)?CrossIndustry(Invoice|Document)\s": E_INVOICE,
    # The envelope in which the Peppol network delivers an invoice.
    r"([\w.-]+:)?StandardBusinessDocument\s(?s:.*):ubl:schema:xsd:(Invoice|CreditNote)-2": E_INVOICE,
}
_CMS = re.compile(
    rb"(?s)\x30.{1,6}\x06(?:\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07[\x02\x03]|\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x17)"
)
"""An ASN.1 sequence that starts with the identifier of signed, enveloped or authenticated enveloped data."""
_UNKNOWN = "application/octet-stream"
_PRINTED_HEADERS = {"from", "to", "cc", "bcc", "subject", "date"}
_MIME_HEADERS = {"mime-version", "content-type", "content-transfer-encoding"}
_TRANSPORT_HEADERS = {"message-id", "received", "return-path", *_MIME_HEADERS}

# libmagic's text patterns are off. They take longer than converting a small file, and only find programming languages.
_binary = magic.Magic(mime=True)
magic.magic_setflags(_binary.cookie, _binary.flags | magic.MAGIC_NO_CHECK_ASCII)


def route_of(media_type: str) -> str:
    if media_type in (*MAILS, SIGNED, ZIP, TAR, RAR, SEVEN_ZIP, *COMPRESSED):
        return "unpack"
    return "office" if media_type in FILTERS else "compose"


def media_type_of(path: Path, name: str) -> str:
    with path.open("rb") as stream:
        head = stream.read(1 << 16)
    if head.startswith(b"%PDF-"):
        return PDF
    if head.startswith(b"PK\x03\x04"):
        return _zip_type(path)
    if head.startswith(olefile.MAGIC):
        return _ole_type(path, name)
    if head.startswith(TNEF_SIGNATURE):
        return TNEF
    if _is_cms(head):
        return SIGNED
    if MAILBOX_SEPARATOR.match(head) or _is_mail(head, name):
        return MAILBOX if head.startswith(b"From ") else MAIL
    found = _binary.from_buffer(head)
    if found in _CERTAIN or not any(head):
        return found
    if _is_pdf_after_junk(path, head, name):
        return PDF
    # Other signatures are so short that text may start with one.
    text = without_filler(head)
    encoding = guess(text).encoding
    if encoding:
        return _text_type(text.decode(encoding, "replace"), name)
    return _UNKNOWN if found == PDF else found  # libmagic also finds a PDF that starts further in.


def describe(path: Path) -> str:
    """Returns libmagic's description of the file."""
    words = magic.from_file(str(path)).partition(",")[0]
    return "binary data of no known kind" if words == "data" else words


def _is_cms(head: bytes) -> bool:
    if encoded := re.match(rb"(?:\xef\xbb\xbf)?\s*+(?:-----BEGIN [A-Z0-9 ]+-----\s*+)?(M[A-Za-z0-9+/]{27})", head):
        head = base64.b64decode(encoded[1])
    return bool(_CMS.match(head))


def _is_pdf_after_junk(path: Path, head: bytes, name: str) -> bool:
    """Detects a PDF after lines that a gateway or web server added, but not a file that merely contains a PDF."""
    start = re.search(rb"%PDF-\d\.\d\s++(?:%[^\r\n]*+\s++)*+\d+ \d+ obj", head[:2048])
    if not start:
        return False
    if name.lower().endswith(".pdf"):
        return True
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 1024))
        is_last = stream.read().rstrip(b"\0 \r\n").endswith(b"%%EOF")
    return is_last and not re.search(rb"[\0-\x08]|^!<arch>", head[: start.start()])


def _zip_type(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if "mimetype" in names:
                with archive.open("mimetype") as member:
                    declared = member.read(100).decode("ascii", "replace").strip().removesuffix("-template")
                if declared == EPUB or declared in FILTERS:
                    return declared
    except BROKEN_ZIP:
        return magic.from_file(str(path), mime=True)
    if any(re.match(r"\[Content_Types]\.xml|_rels[/\\]\.rels", name) for name in names):
        for pattern, media_type in _ZIP_MEMBERS.items():
            if any(re.fullmatch(pattern, name.replace("\\", "/")) for name in names):
                return media_type
    return ZIP


def _ole_type(path: Path, name: str) -> str:
    try:
        with CompoundFile(path) as storage:
            known = (media_type for stream, media_type in _OLE_STREAMS.items() if storage.exists(stream))
            return next(known, "application/x-ole-storage")
    except (OSError, ValueError, struct.error):
        raise damaged(name, "Microsoft Office or Outlook file", "its directory cannot be read") from None


def _is_mail(head: bytes, name: str) -> bool:
    """Tells a mail from a typed memo, which starts alike but would lose lines such as "Ref:" if printed as a mail."""
    head = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not re.match(rb"(?i)From |(?!BEGIN:)[\w-]+:", head):
        return False
    headers = BytesHeaderParser().parsebytes(head)
    if headers.get_content_maintype() == "multipart":
        return True
    keys = {key.lower() for key in headers}
    typed = {key for key in keys - _PRINTED_HEADERS if not key.startswith("x-")}
    is_memo = typed and not keys & _TRANSPORT_HEADERS and not name.lower().endswith((".eml", ".mbox"))
    return len(keys & (_PRINTED_HEADERS | _TRANSPORT_HEADERS)) >= 2 and not is_memo


def _text_type(text: str, name: str) -> str:
    # Any plain text is valid Markdown, and Markdown may start with HTML, so only the name can tell.
    if name.lower().endswith((".md", ".markdown", ".mdown", ".mkd")):
        return MARKDOWN
    if entries := re.match(r"(?i)\s*BEGIN:V(?:(CARD)|CALENDAR|EVENT|TODO)\s", text):
        return CONTACTS if entries[1] else CALENDAR
    prolog = r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>)\s*)*+<"
    if start := re.match(prolog, text, re.DOTALL | re.IGNORECASE):
        for root, media_type in _XML_ROOTS.items():
            if re.match(root, text[start.end() :], re.IGNORECASE):
                return media_type
        if text.lstrip().startswith("<?xml"):
            return "text/xml"
        return "text/html" if _is_html(text[: start.end()], text[start.end() :], name.lower()) else "text/xml"
    return "text/csv" if name.lower().endswith((".csv", ".tsv")) or _is_table(text) else "text/plain"


def _is_html(prolog: str, rest: str, name: str) -> bool:
    # Data and notes may start with <table> or <a …> too, so for a mere fragment the file name counts.
    if "<!doctype html" in prolog.lower() or name.endswith((".htm", ".html")):
        return True
    fragment = re.match(r"(head|body|meta|div|span|p|br|h[1-6]|table|a|b|img|ul|pre)[\s/>]", rest, re.IGNORECASE)
    return bool(fragment) and not name.endswith((".txt", ".xml"))


def _is_table(text: str) -> bool:
    """Looks for several rows of equal length with no space after the separator, since prose has commas too."""
    lines = text.splitlines()[:50]
    for separator in ",;\t":
        lengths = {len(row) for row in csv.reader(lines, delimiter=separator) if row}
        if len(lines) >= 3 and len(lengths) == 1 and min(lengths) >= 3 and f"{separator} " not in lines[0]:
            return True
    return False
