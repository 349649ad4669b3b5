"""Reads an Internet mail: sorts its tree of MIME parts into bodies and attachments."""

import binascii
import re
import struct
from contextlib import suppress
from email.errors import CloseBoundaryNotFoundDefect
from email.message import Message as MimePart
from urllib.parse import unquote

from ....model.document import Finding
from ..encodings import Decoder
from ..faults import damaged, encrypted_for_recipient, signature_removed
from .alternatives import merge_alternatives
from .message import MailAttachment, MailBody, MailContent, join_contents
from .mime_decoding import MimeMail, children, content, media_type, trusted_charset

_HEADERS = ("From", "Reply-To", "To", "Cc", "Bcc", "Newsgroups", "Date", "Subject")
_HTML = ("text/html", "text/x-amp-html", "text/watch-html")
_REPORT = re.compile(
    r"text/rfc822-headers|message/(global-)?(delivery-status|disposition-notification|feedback-report|headers"
    r"|external-body)"
)
"""Parts that consist of header lines, all of which matter."""
_SIGNATURE = re.compile(r"application/(x-)?(pkcs7|pgp)-signature")
_NOTE_ON_MIME = re.compile(r"(?i)\bMIME\b|multi-?part|signed message")
_PGP_MESSAGE = b"-----BEGIN PGP MESSAGE-----"
_UUENCODED = re.compile(r"(?m)^begin [0-7]{3,4} (.+)\n((?:[ -`]*\n)++)end$")
_APPLE_SINGLE, _DATA_FORK = b"\0\x05\x16\0", 1


def read_mime(data: bytes, name: str, decoder: Decoder) -> MailContent:
    try:
        mail = MimeMail(data, decoder)
        message = _read_part(mail, mail.root, name)
    except RecursionError:
        raise damaged(name, "mail", "its parts are nested hundreds deep") from None
    except TypeError:  # Python raises this for a parameter that is given both whole and in numbered pieces.
        raise damaged(name, "mail", "a header gives one parameter twice") from None
    message.fields = {label: value for label in _HEADERS if (value := mail.header(label))}
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in mail.root.defects):
        message.findings.append(Finding("mail-incomplete", f"'{name}' ends early, so its last parts may be missing."))
    return message


def _read_part(mail: MimeMail, part: MimePart, name: str) -> MailContent:
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        return _read_leaf(mail, part, name)
    kind, parts = part.get_content_subtype(), children(part)
    if kind == "signed":
        signed = (_read_part(mail, child, name) for child in parts if not _SIGNATURE.fullmatch(media_type(child)))
        return join_contents([*signed, MailContent(findings=[signature_removed(name)])])
    if kind == "appledouble" and len(parts) == 2:
        return _read_part(mail, parts[1], name)  # The first part has the file's icon and its settings in the Finder.
    messages = [_read_part(mail, child, name) for child in parts]
    message = merge_alternatives(messages) if kind == "alternative" else join_contents(messages)
    return join_contents([_stray_text(mail, part.preamble), message, _stray_text(mail, part.epilogue)])


def _stray_text(mail: MimeMail, raw: str | None) -> MailContent:
    """Returns text that a gateway or script put before or after the parts, unless it is the usual note about MIME."""
    if not raw or len(raw.split()) < 3 or (len(raw) < 1000 and _NOTE_ON_MIME.search(raw)):
        return MailContent()
    return _read_body(mail.decode(raw.encode("utf-8", "surrogateescape")), is_html=False)


def _read_leaf(mail: MimeMail, part: MimePart, name: str) -> MailContent:
    kind, file_name, data = media_type(part), mail.file_name(part), content(part)
    if data.lstrip().startswith(_PGP_MESSAGE):
        fault = encrypted_for_recipient(name, "OpenPGP")
        return MailContent(attachments=[MailAttachment(file_name or "encrypted.asc", data, fault=fault)])
    if kind == "application/pgp-encrypted" and data.strip() == b"Version: 1":
        return MailContent()
    # Mailing lists and gateways move a signature out of its multipart/signed.
    if file_name.lower() == "smime.p7s" or (_SIGNATURE.fullmatch(kind) and file_name in ("", "signature.asc")):
        return MailContent(findings=[signature_removed(name)])
    if _is_body(mail, part):
        return _read_body(mail.text(part), is_html=kind in _HTML)
    addresses = [unquote("".join(part.get("Content-Location", "").split()))]
    addresses.append(f"cid:{unquote(part.get('Content-ID', '').strip().strip('<>'))}")
    data = _data_fork(data) if data.startswith(_APPLE_SINGLE) else data
    label = trusted_charset(data, part.get_content_charset())
    return MailContent(attachments=[MailAttachment(file_name, data, kind, label, addresses)])


def _is_body(mail: MimeMail, part: MimePart) -> bool:
    kind = media_type(part)
    if _REPORT.fullmatch(kind):
        return True
    # A multipart whose boundary is missing has no parts, and is shown as the text that it is.
    is_text = kind in ("text/plain", *_HTML) or part.get_content_maintype() == "multipart"
    return is_text and part.get_content_disposition() != "attachment" and not mail.file_name(part)


def _read_body(text: str, is_html: bool) -> MailContent:
    """Takes out the uuencoded files, which old mail programs and many shell scripts put into the text."""
    attachments: list[MailAttachment] = []

    def take_out(block: re.Match[str]) -> str:
        try:
            data = b"".join(binascii.a2b_uu(line) for line in block[2].splitlines() if line)
        except binascii.Error:
            return block[0]
        attachments.append(MailAttachment(block[1].strip(), data))
        return ""

    text = text if is_html else _UUENCODED.sub(take_out, text)
    return MailContent(bodies=[MailBody(text, is_html)] if text.strip() else [], attachments=attachments)


def _data_fork(data: bytes) -> bytes:
    """Extracts a file from the AppleSingle format, in which old Macintosh programs send it."""
    with suppress(struct.error):
        (count,) = struct.unpack_from(">H", data, 24)
        for kind, start, size in struct.iter_unpack(">III", data[26 : 26 + 12 * count]):
            if kind == _DATA_FORK:
                return data[start : start + size]
    return data
