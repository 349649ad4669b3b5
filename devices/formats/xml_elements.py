"""Reads the names and texts of XML elements, and reports where content does not fit its template."""

from lxml import etree

from ...model.failure import Fault
from ...model.xml import Element

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def local_name(element: Element) -> str:
    """Returns an element's name without its namespace, or "" for a comment or a processing instruction."""
    tag = element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def children(element: Element) -> list[Element]:
    """Returns the child elements, without comments and processing instructions."""
    return list(element.iterchildren(etree.Element))


def has_text(element: Element) -> bool:
    """Returns whether the element has text of its own. The text inside its children does not count."""
    return any(text and not text.isspace() for text in (element.text, *(child.tail for child in element)))


def own_text(element: Element) -> str:
    texts = (element.text, *(child.tail for child in element))
    return " ".join(text.strip() for text in texts if text and not text.isspace())


def unindent(text: str) -> str:
    """Removes the XML's indentation and keeps the line ends. Tabs become spaces, since Typst gives a tab no width."""
    return "\n".join(map(str.strip, text.strip().replace("\t", " ").splitlines()))


def location_of(element: Element) -> str:
    """Returns the line and XPath of an element, with the prefixes that the content uses."""
    steps = [_xpath_step(each) for each in (element, *element.iterancestors())]
    return f"line {element.sourceline}, /{'/'.join(reversed(steps))}"


def _xpath_step(element: Element) -> str:
    name = f"{element.prefix}:{local_name(element)}" if element.prefix else local_name(element)
    parent = element.getparent()
    siblings = [] if parent is None else [each for each in parent if each.tag == element.tag]
    return f"{name}[{siblings.index(element) + 1}]" if len(siblings) > 1 else name


def invalid_content(where: Element | str, reason: str) -> Fault:
    location = where if isinstance(where, str) else location_of(where)
    message = f"The content does not fit its template at {location}: {reason.rstrip('.')}."
    return Fault("invalid-content", message, "Correct the content, or name another template.")


def nested_too_deeply() -> Fault:
    return Fault("invalid-content", "The content is nested too deeply to be typeset.", "Use fewer levels of nesting.")
