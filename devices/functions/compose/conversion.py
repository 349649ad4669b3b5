"""What a converter of `compose` returns in addition to the PDF that it writes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ....model.document import Finding, Value


class Conversion(NamedTuple):
    text: str = ""
    """The text that the pages must show."""
    findings: Sequence[Finding] = ()
    tolerance: float = 0
    """The fraction of the text that may be missing without a finding."""
    facts: Mapping[str, Value] = {}
    """Further facts of the result."""
