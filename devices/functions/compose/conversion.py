"""What a converter of `compose` returns in addition to the PDF that it writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ....model.document import Finding, Value


@dataclass(frozen=True)
class Conversion:
    text: str = ""
    """The text that the pages must show."""
    findings: Sequence[Finding] = ()
    tolerance: float = 0
    """The fraction of the text that may be missing without a finding."""
    facts: Mapping[str, Value] = field(default_factory=dict[str, Value])
    """Further facts of the result."""
