"""Looking at the elements of XML content, and saying where content does not fit its template."""

from lxml import etree

from ...model.failure import Fault
from ...model.xml import Element

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def local(element: Element) -> str:
    """An element's name without its namespace. Empty for a comment or a processing instruction."""
    tag = element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def children(element: Element) -> list[Element]:
    """Without comments and processing instructions."""
    return list(element.iterchildren(etree.Element))


def has_text(element: Element) -> bool:
    """Text of its own, as opposed to that of its children."""
    return any(text and not text.isspace() for text in (element.text, *(child.tail for child in element)))


def own_text(element: Element) -> str:
    texts = (element.text, *(child.tail for child in element))
    return " ".join(text.strip() for text in texts if text and not text.isspace())


def unindented(text: str) -> str:
    """Without the indentation of the XML, but with its line ends. Typst gives a tab no width."""
    return "\n".join(map(str.strip, text.strip().replace("\t", " ").splitlines()))


def place(element: Element) -> str:
    """The line and XPath of an element, with the prefixes that the content uses."""
    steps = [_step(each) for each in (element, *element.iterancestors())]
    return f"line {element.sourceline}, /{'/'.join(reversed(steps))}"


def _step(element: Element) -> str:
    name = f"{element.prefix}:{local(element)}" if element.prefix else local(element)
    parent = element.getparent()
    alike = [] if parent is None else [each for each in parent if each.tag == element.tag]
    return f"{name}[{alike.index(element) + 1}]" if len(alike) > 1 else name


def misfit(where: str, why: str) -> Fault:
    return Fault(
        "invalid-content",
        f"The content does not fit its template at {where}: {why.rstrip('.')}.",
        "Mend the content, or name another template.",
    )


def too_deep() -> Fault:
    return Fault("invalid-content", "The content is nested too deeply to be typeset.", "Flatten it.")
