"""Converts TeX formulas to MathML."""

from latex2mathml import exceptions
from latex2mathml.converter import convert

from ......model import xml
from ......model.failure import Fault
from ......model.xml import Element

# The converter's own errors have no common base, and it lets these built-in ones escape when a formula is malformed.
_MALFORMED: tuple[type[Exception], ...] = (
    *(each for each in vars(exceptions).values() if isinstance(each, type) and issubclass(each, Exception)),
    StopIteration,
    LookupError,
    TypeError,
    ValueError,
    RecursionError,
)


def to_mathml(source: str) -> Element | None:
    """Returns None if the formula is malformed, or is TeX that the converter does not understand."""
    try:
        return xml.parse(convert(source).encode(), "A formula")
    except (*_MALFORMED, Fault):
        return None
