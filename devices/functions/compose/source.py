"""What a converter of `compose` learned about its input."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....model.document import Finding


@dataclass(frozen=True)
class Source:
    text: str = ""
    """What the pages must show."""
    findings: Sequence[Finding] = ()
    tolerance: float = 0
    """The share of the text that may be missing without a finding."""
