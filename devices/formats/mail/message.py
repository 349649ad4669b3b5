"""The content of a mail, independent of the format in which it arrived."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ....model.document import Finding
from ....model.failure import Fault


@dataclass(frozen=True)
class MailBody:
    text: str
    is_html: bool = False
    rtf: bytes = b""
    """Outlook's rich text. If it is set, it is printed instead of `text`."""


@dataclass(frozen=True)
class MailAttachment:
    name: str
    """The file name. It is empty if the mail gives none."""
    content: bytes
    media_type: str = ""
    charset: str = ""
    addresses: Sequence[str] = ()
    """The URLs by which a body may refer to it."""
    fault: Fault | None = None
    """The reason why it cannot be converted, if the mail already shows that."""


@dataclass
class MailContent:
    fields: dict[str, str] = field(default_factory=dict[str, str])
    """The headers to print, by their labels. They include the fields of an appointment, a contact or a task."""
    bodies: list[MailBody] = field(default_factory=list[MailBody])
    attachments: list[MailAttachment] = field(default_factory=list[MailAttachment])
    findings: list[Finding] = field(default_factory=list[Finding])


def join_contents(messages: Iterable[MailContent]) -> MailContent:
    """Returns the content of all the messages as one. If two have the same field, the first one counts."""
    whole = MailContent()
    for message in messages:
        whole.fields |= {label: value for label, value in message.fields.items() if label not in whole.fields}
        whole.bodies += message.bodies
        whole.attachments += message.attachments
        whole.findings += message.findings
    return whole
