"""The message and the attachments of an Internet mail, and the mails in a mailbox."""

import mimetypes
import re
from collections.abc import Iterator
from email.errors import CloseBoundaryNotFoundDefect
from email.message import Message
from html import unescape
from itertools import chain, filterfalse
from urllib.parse import unquote

from ....model.document import Document, Finding
from ....model.function import Work
from . import InspectParams
from .faults import damaged, signature_removed
from .mime import Mail, children, content
from .part import Part
from .printout import as_html, is_drawable, plain_to_html, shown_in
from .text import Decoder

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_ENVELOPE = re.compile(rb"(?:\A|(?<=\n))From \S+ .*\d\d:\d\d.*\r?\n(?=[\w-]+:)")


def mailbox_parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part | Finding]:
    mails = [mail for mail in _ENVELOPE.split(work.path(container.file).read_bytes()) if mail.strip()]
    if len(mails) == 1:
        yield from mail_parts(container, params, work)
    else:
        yield from (Part(f"message-{number}.eml", mail) for number, mail in enumerate(mails, 1))


def mail_parts(container: Document, params: InspectParams, work: Work) -> list[Part | Finding]:
    decoder = Decoder(container.name, params.encoding)
    try:
        mail = Mail(work.path(container.file).read_bytes(), decoder)
        return [*_parts(mail, container.name), *_findings(mail.root, container.name), *decoder.findings]
    except RecursionError:
        raise damaged(container.name, "mail", "its parts are nested hundreds deep") from None
    except TypeError:  # Python's answer to a parameter that is given both whole and in numbered pieces.
        raise damaged(container.name, "mail", "a header gives one parameter twice") from None


def _parts(mail: Mail, name: str) -> list[Part]:
    leaves = list(_leaves(mail, mail.root))
    body = "<hr>".join(_html(mail, leaf) for leaf in leaves if mail.is_body(leaf))
    shown = shown_in(body)
    assets: dict[str, bytes] = {}
    attachments: list[Part] = []
    for leaf in filterfalse(mail.is_body, leaves):
        data = content(leaf)
        addresses = shown & _addresses(leaf)
        assets |= dict.fromkeys(addresses, data)
        if not addresses or not (is_drawable(data) or leaf.get_content_type() == "text/css"):
            attachments.append(Part(mail.file_name(leaf) or _unnamed(leaf, len(attachments) + 1), data))
    headers = {label: mail.header(label) for label in _HEADERS}
    headers["Attachments"] = ", ".join(attachment.name for attachment in attachments)
    return [as_html(name, headers, body, assets), *attachments]


def _findings(root: Message, name: str) -> Iterator[Finding]:
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in root.defects):
        yield Finding("mail-incomplete", f"'{name}' ends early, so that its last parts may be missing.")
    if any(part.get_content_type() == "multipart/signed" for part in root.walk()):
        yield signature_removed(name)


def _leaves(mail: Mail, part: Message) -> Iterator[Message]:
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
    elif part.get_content_subtype() == "alternative" and children(part):
        yield from _chosen(mail, [list(_leaves(mail, child)) for child in children(part)])
    else:
        for child in children(part):
            yield from _leaves(mail, child)


def _chosen(mail: Mail, alternatives: list[list[Message]]) -> Iterator[Message]:
    """One body is enough, HTML for choice, unless another says something else. Attachments all count."""
    best = max(reversed(alternatives), key=lambda leaves: _richness(mail, leaves))
    yield from best
    said = _vocabulary(" ".join(_html(mail, leaf) for leaf in best if mail.is_body(leaf)))
    for leaf in chain.from_iterable(leaves for leaves in alternatives if leaves is not best):
        if not mail.is_body(leaf) or _is_mostly_new(_vocabulary(_html(mail, leaf)), said):
            yield leaf


def _richness(mail: Mail, leaves: list[Message]) -> tuple[bool, bool]:
    kinds = [leaf.get_content_subtype() for leaf in leaves if mail.is_body(leaf) and content(leaf).strip()]
    return "html" in kinds, bool(kinds)


def _vocabulary(html: str) -> set[str]:
    return set(re.findall(r"\w+", unescape(re.sub(r"<[^<>]*>|https?://[^\s<]+", " ", html)).casefold()))


def _is_mostly_new(words: set[str], said: set[str]) -> bool:
    return len(words - said) > len(words) / 2


def _html(mail: Mail, body: Message) -> str:
    return mail.text(body) if body.get_content_subtype() == "html" else plain_to_html(mail.text(body))


def _addresses(part: Message) -> set[str]:
    """Those by which a body may refer to the part."""
    return {f"cid:{part.get('Content-ID', '').strip().strip('<>')}", unquote(part.get("Content-Location", ""))}


def _unnamed(part: Message, number: int) -> str:
    return f"attachment-{number}{mimetypes.guess_extension(part.get_content_type()) or ''}"
