"""A mail, whichever format it came in: what the readers of MIME, .msg and winmail.dat give to the printout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ....model.document import Finding
from ....model.failure import Fault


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
