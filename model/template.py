"""A template as the API shows it."""

from datetime import datetime

from msgspec import Struct

SAMPLE_FLOW = "template-sample"
"""The flow that tests a template before it is added."""
MAX_TEMPLATE_BYTES = 512 << 20
MAX_TEMPLATE_FILES = 10_000


class TemplateVersion(Struct, frozen=True):
    version: int
    sha256: str
    size: int
    added: datetime
    added_by: str


class TemplateView(Struct, frozen=True):
    name: str
    description: str
    accepts: str
    version: int | None = None
    """The current version, or None for a shipped template."""
    versions: list[TemplateVersion] = []
