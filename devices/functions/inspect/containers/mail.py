"""Reads a mail as a container of its message and its attachments, and a mailbox as a container of its mails."""

from .....model.document import Document, Finding
from .....model.function import Work
from ....formats.container_part import ContainerPart
from ....formats.encodings import Decoder
from ....formats.mail.mbox import split_mbox
from ....formats.mail.printout import lay_out_mail
from ....formats.mail.reading import read_mail
from ....formats.media_types import MAILBOX
from .. import InspectParams


def parts(container: Document, params: InspectParams, work: Work) -> list[ContainerPart | Finding]:
    name, path = container.name, work.path(container.file)
    if container.media_type == MAILBOX and len(mails := split_mbox(path.read_bytes())) != 1:
        return [ContainerPart(f"message-{number}.eml", mail) for number, mail in enumerate(mails, 1)]
    decoder = Decoder(name, params.encoding)
    message = read_mail(path, container.media_type, name, decoder, work.limits.archive_depth)
    return [*lay_out_mail(name, message), *message.findings, *decoder.findings]
