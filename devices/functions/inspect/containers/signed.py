"""Reads a CMS signature, such as a .p7m file, as a container of the file that was signed."""

import re

from .....model.document import Document, Finding
from .....model.function import Work
from ....formats.container_part import ContainerPart
from ....formats.faults import signature_removed
from ....formats.signed_files import signed_content
from .. import InspectParams


def parts(container: Document, params: InspectParams, work: Work) -> list[ContainerPart | Finding]:
    content = signed_content(work.path(container.file).read_bytes(), container.name)
    name = re.sub(r"(?i)(?<=.)\.p7[ms]$", "", container.name)
    return [ContainerPart(name, content), signature_removed(container.name)]
