"""The message and the attachments of an Internet mail, and the mails in a mailbox."""

import base64
import mimetypes
import re
from collections.abc import Iterator
from email import message_from_bytes
from email.errors import CloseBoundaryNotFoundDefect, HeaderParseError, InvalidBase64LengthDefect
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from html import unescape
from urllib.parse import unquote

from ....model.document import Document, Finding
from ....model.function import Work
from . import InspectParams
from .letterhead import as_html, plain_to_html, shown_in
from .part import Part
from .text import decode

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_ENVELOPE = re.compile(rb"(?:\A|(?<=\n))From \S+ .*\d\d:\d\d.*\r?\n(?=[\w-]+:)")


class _RawHeaders(Compat32):
    """Python's policies replace bytes in headers that are not ASCII or UTF-8, and real mail has many."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return decode(value.encode("utf-8", "surrogateescape")) if re.search("[^\0-\x1a\x20-\x7f]", value) else value


def mailbox_parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part | Finding]:
    mails = [mail for mail in _ENVELOPE.split(work.path(container.file).read_bytes()) if mail.strip()]
    if len(mails) == 1:
        yield from mail_parts(container, params, work)
    else:
        yield from (Part(f"message-{number}.eml", mail) for number, mail in enumerate(mails, 1))


def mail_parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part | Finding]:
    data = work.path(container.file).read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip()
    mail = message_from_bytes(data, policy=_RawHeaders(max_line_length=None))
    leaves = list(_leaves(mail))
    body = "<hr>".join(_html(leaf) for leaf in leaves if _is_body(leaf))
    shown = shown_in(body)
    assets: dict[str, bytes] = {}
    attachments: list[Part] = []
    for leaf in (leaf for leaf in leaves if not _is_body(leaf)):
        addresses = (f"cid:{leaf.get('Content-ID', '').strip().strip('<>')}", unquote(leaf.get("Content-Location", "")))
        inline = dict.fromkeys(shown.intersection(addresses), content := _content(leaf))
        assets |= inline
        drawable = leaf.get_content_type() == "text/css" or content.startswith((b"\xff\xd8", b"\x89PNG", b"GIF8"))
        if not inline or not drawable:
            attachments.append(Part(_file_name(leaf) or _unnamed(leaf, len(attachments) + 1), content))
    headers = {name: ", ".join(map(_words, mail.get_all(name, []))) for name in _HEADERS}
    headers["Attachments"] = ", ".join(attachment.name for attachment in attachments)
    yield as_html(container.name, headers, body, assets)
    yield from attachments
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in mail.defects):
        yield Finding("mail-incomplete", f"'{container.name}' ends early, so that its last parts may be missing.")
    if any(part.get_content_type() == "multipart/signed" for part in mail.walk()):
        yield Finding("signature-removed", f"'{container.name}' is digitally signed; the result is a copy that is not.")


def _children(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [child for child in payload if isinstance(child, Message)]


def _leaves(part: Message) -> Iterator[Message]:
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
    elif part.get_content_subtype() == "alternative" and _children(part):
        # One body is enough, HTML for choice, unless another says something else.
        choices = [list(_leaves(child)) for child in _children(part)]
        best = max(reversed(choices), key=lambda leaves: max(map(_richness, leaves), default=0))
        yield from best
        said = _vocabulary(" ".join(_html(leaf) for leaf in best if _is_body(leaf)))
        others = (leaf for leaves in choices if leaves is not best for leaf in leaves)
        yield from (leaf for leaf in others if not _is_body(leaf) or not _is_said(leaf, said))
    else:
        for child in _children(part):
            yield from _leaves(child)


def _vocabulary(html: str) -> set[str]:
    return set(re.findall(r"\w+", unescape(re.sub(r"<[^<>]*>|https?://[^\s<]+", " ", html)).casefold()))


def _is_said(part: Message, said: set[str]) -> bool:
    words = _vocabulary(_html(part))
    return len(words - said) <= len(words) / 2


def _is_body(part: Message) -> bool:
    """A multipart leaf is one whose boundary is missing, and is shown as the text that it is."""
    textual = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return textual and part.get_content_disposition() != "attachment" and not _file_name(part)


def _richness(part: Message) -> int:
    if not _is_body(part) or not _content(part).strip():
        return 0
    return 2 if part.get_content_subtype() == "html" else 1


def _html(part: Message) -> str:
    text = decode(_content(part), part.get_content_charset("").removeprefix("us-ascii")).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        return text
    if str(part.get_param("format")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)(?<!^--) \n(?=[^>\n])", joint, text)
    return plain_to_html(text)


def _content(part: Message) -> bytes:
    if not part.is_multipart():
        content = part.get_payload(decode=True)
        if not isinstance(content, bytes):
            return b""
        undecoded = any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects)
        return _from_base64(content) if undecoded else content
    enclosed = b"".join(child.as_bytes(policy=Compat32(max_line_length=None)) for child in _children(part))
    encoded = part.get("Content-Transfer-Encoding", "").strip().lower() == "base64"
    return _from_base64(enclosed) if encoded else enclosed


def _from_base64(data: bytes) -> bytes:
    """As much as there is. Python gives up on data that is cut one character into a group."""
    digits = re.sub(rb"[^A-Za-z0-9+/]+", b"", data)
    return base64.b64decode((digits[:-1] if len(digits) % 4 == 1 else digits) + b"==")


def _file_name(part: Message) -> str:
    name = part.get_param("filename", header="Content-Disposition") or part.get_param("name") or ""
    if isinstance(name, tuple):
        return decode(name[2].encode("raw-unicode-escape"), name[0] or "")
    return _words(name)


def _unnamed(part: Message, number: int) -> str:
    return f"attachment-{number}{mimetypes.guess_extension(part.get_content_type()) or ''}"


def _words(header: str) -> str:
    """Encoded words are decoded here, since Python knows fewer charset labels than mail uses."""

    def decoded(run: re.Match[str]) -> str:
        try:
            return "".join(decode(data, (label or "").partition("*")[0]) for data, label in decode_header(run[0]))
        except (HeaderParseError, TypeError):
            return run[0]

    word = r"=\?[\w*.:-]+\?[bBqQ]\?[ ->@-~]*\?="
    return re.sub(rf"{word}(?:\s*{word})*", decoded, re.sub(r"\s*\n\s*", " ", header)).strip()
