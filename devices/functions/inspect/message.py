"""A mail, whichever format it came in: what the readers of MIME, .msg and winmail.dat give to the printout."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import unescape

from ....model.document import Finding
from ....model.failure import Fault

_TAG = re.compile(r"(?is)<(title|style|script)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*>")
"""A tag, a comment, or an element whose text is not shown."""
_GENERATED = re.compile(r"(?:https?|mailto|cid|tel):\S+|\[image: ")
"""What mail programs add to the plain version of a text, in place of its links and images."""


@dataclass(frozen=True)
class Body:
    text: str
    is_html: bool = False
    rtf: bytes = b""
    """Set for Outlook's rich text, which is printed in place of `text`."""


@dataclass(frozen=True)
class Attachment:
    name: str
    """Empty if the mail gives none."""
    content: bytes
    media_type: str = ""
    charset: str = ""
    addresses: Sequence[str] = ()
    """The URLs by which a body may refer to it."""
    fault: Fault | None = None
    """Why it cannot be converted, if the mail already shows that."""


@dataclass
class Message:
    fields: dict[str, str] = field(default_factory=dict[str, str])
    """The headers to print, by their labels. Those of an appointment, a contact or a task are among them."""
    bodies: list[Body] = field(default_factory=list[Body])
    attachments: list[Attachment] = field(default_factory=list[Attachment])
    findings: list[Finding] = field(default_factory=list[Finding])


def joined(messages: Iterable[Message]) -> Message:
    """One message with the content of all. Where two have the same field, the first one counts."""
    whole = Message()
    for message in messages:
        whole.fields |= {label: value for label, value in message.fields.items() if label not in whole.fields}
        whole.bodies += message.bodies
        whole.attachments += message.attachments
        whole.findings += message.findings
    return whole


def merged_alternatives(alternatives: Sequence[Message]) -> Message:
    """Joins versions of one message. It keeps the richest text, and any other text that says something more."""
    whole = joined(alternatives)
    if len(whole.bodies) > 1:
        best = max(reversed(alternatives), key=_richness)
        said = {word for body in best.bodies for word in _words(body) | _words_in_markup(body)}
        others = (body for each in alternatives if each is not best for body in each.bodies)
        whole.bodies = [*best.bodies, *(body for body in others if _says_more(_words(body), said))]
    return whole


def _richness(message: Message) -> tuple[bool, bool]:
    return any(body.is_html or body.rtf for body in message.bodies), bool(message.bodies)


def _words(body: Body) -> set[str]:
    text = unescape(_TAG.sub(" ", body.text)) if body.is_html else body.text
    return set(re.findall(r"[^\W_]+", _GENERATED.sub(" ", text).casefold()))


def _words_in_markup(body: Body) -> set[str]:
    """A plain version also has the descriptions of the images, and the whole of a word that a tag divides."""
    if not body.is_html:
        return set()
    descriptions = re.findall(r'\b(?:alt|title)="([^"]*)"', body.text)
    return _words(Body(unescape(" ".join([_TAG.sub("", body.text), *descriptions]))))


def _says_more(words: set[str], said: set[str]) -> bool:
    """One different word is enough. Single letters and small numbers do not count, since lists generate them."""
    return any(len(word) > 2 for word in words - said)
