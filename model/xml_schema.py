"""Validates XML against an XSD, and explains each error in plain words, because libxml2's messages are cryptic."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import cast

from lxml import etree

from .xml import Element

_MAX_ERRORS = 100
_NAMESPACE = re.compile(r"\{[^{}']*\}(?=[\w*])")
_SUBJECT = re.compile(r"Element '[^']*'(?:, attribute '([^']*)')?: (.*)", re.DOTALL)
_EXPECTED = re.compile(r"Expected is (?:one of )?\( (.*) \)")
_TYPES = {
    "decimal": "a number such as 1234.50",
    "int": "a whole number",
    "integer": "a whole number",
    "date": "a date such as 2026-03-31",
    "boolean": "true or false",
}
_REASONS = {
    r"This element is not expected": "{subject} is not allowed here{expected}",
    r"Missing child element": "{subject} is incomplete{expected}",
    r"The attribute '(.*)' is required": "{subject} needs the attribute '{0}'",
    r"The attribute '.*' is not allowed": "{subject} is not allowed",
    r"No matching global declaration": "{subject} has a name or namespace that the schema does not know",
    r"Character content": "{subject} may not hold text",
    r"Element content is not allowed": "{subject} may not hold elements",
    r"\[facet 'enumeration'\] The value '(.*)' is not an": "{subject} is '{0}', which is not among the allowed values",
    r"\[facet '\w*[lL]ength'\]": "{subject} is too long or too short",
    r"\[facet '\w+'\] The value '(.*?)' ": "{subject} may not be '{0}'",
    r"'(.*)' is not a valid value": "{subject} is '{0}', which is not {kind}",
    r"Duplicate key-sequence \[(.*)\]": "{subject} repeats {0}, which must be unique",
}
"""Our message for each pattern that a message of libxml2 begins with."""


def violations(schema: etree.XMLSchema, root: Element) -> Iterator[tuple[Element, str]]:
    """Yields each element that does not fit the schema, with the reason."""
    if not schema.validate(root):
        for error in islice(schema.error_log, _MAX_ERRORS):
            element = _element_at(root, error.path or "")
            yield element, _reason(element, without_namespaces(error.message))


def without_namespaces(message: str) -> str:
    return _NAMESPACE.sub("", message)


def _element_at(root: Element, path: str) -> Element:
    """Finds the element of an error. Prefixes are compared as text, since the document may declare them anywhere."""
    relative = re.sub(r"^/[^/]*", ".", path)  # The path starts at `root`, which may be inside a larger document.
    steps = re.sub(r"/([\w.-]+:[\w.-]+)", r"/*[name()='\1']", relative)
    try:
        return cast(list[Element], root.xpath(steps))[0]
    except (etree.XPathError, IndexError):
        return root


def _reason(element: Element, message: str) -> str:
    attribute, rest = parts.groups("") if (parts := _SUBJECT.match(message)) else ("", "")
    name = etree.QName(element).localname
    subject = f"the attribute '{attribute}' of <{name}>" if attribute else f"<{name}>"
    names = listed[1].split(", ") if (listed := _EXPECTED.search(rest)) else []
    if name in names and rest.startswith("This element is not expected"):
        return f"{subject} is in the wrong namespace"
    choices = dict.fromkeys("an element" if each == "*" else f"<{each}>" for each in names)
    expected = f"; the schema expects {' or '.join(choices)}" if choices else ""
    kind = next((words for name, words in _TYPES.items() if f"'xs:{name}'" in rest), "a valid value")
    for pattern, reason in _REASONS.items():
        if match := re.match(pattern, rest, re.DOTALL):
            values = (value[:80] for value in match.groups())
            return reason.format(*values, subject=subject, expected=expected, kind=kind)
    return f"{subject} does not fit the schema"
