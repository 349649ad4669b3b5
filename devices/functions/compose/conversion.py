"""What a converter of `compose` learned about its input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ....model.document import Finding, Value


@dataclass(frozen=True)
class Conversion:
    text: str = ""
    """What the pages must show."""
    findings: Sequence[Finding] = ()
    tolerance: float = 0
    """The share of the text that may be missing without a finding."""
    facts: Mapping[str, Value] = field(default_factory=dict[str, Value])
    """Further facts of the result."""
