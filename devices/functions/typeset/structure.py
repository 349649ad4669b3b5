"""Applies a template's XSD and XSLT, which can read the template's files and no others."""

from functools import lru_cache
from typing import Any, cast
from urllib.parse import unquote

from lxml import etree

from ....model import xml
from ....model.xml import Element
from .elements import misfit, place
from .manifest import Structure
from .template import Template

_READ_ONLY = etree.XSLTAccessControl(
    read_file=True, write_file=False, create_dir=False, read_network=False, write_network=False
)


def validate(template: Template, structure: Structure, root: Element) -> None:
    if not structure.xsd or (schema := _schema(template, structure.xsd)).validate(root):
        return
    error = next(iter(schema.error_log))
    tree = root.getroottree()
    # The error's own path spells every element of a default namespace as `*`.
    near = (each for each in root.iter(etree.Element) if each.sourceline == error.line)
    prefixes = {prefix: uri for each in (root, *near) for prefix, uri in each.nsmap.items() if prefix}
    try:
        where = place(cast(list[Element], tree.xpath(error.path or "/*", namespaces=prefixes))[0])
    except (etree.XPathError, IndexError):
        where = f"line {error.line}, {error.path}"
    raise misfit(where, error.message)


def transform(template: Template, structure: Structure, root: Element) -> Element:
    if not structure.xslt:
        return root
    try:
        result = cast(Element | None, _stylesheet(template, structure.xslt)(root).getroot())
    except etree.XSLTApplyError as error:
        raise misfit(place(root), f"{structure.xslt} stopped: {error}") from None
    if result is None:
        raise template.broken(f"{structure.xslt} gave no XML element")
    return result


@lru_cache(maxsize=32)
def _schema(template: Template, name: str) -> etree.XMLSchema:
    try:
        return etree.XMLSchema(_OwnFiles(template).parse(name))
    except etree.XMLSchemaParseError as error:
        raise template.broken(f"{name}: {error}") from None


@lru_cache(maxsize=32)
def _stylesheet(template: Template, name: str) -> etree.XSLT:
    try:
        return etree.XSLT(_OwnFiles(template).parse(name), access_control=_READ_ONLY)
    except etree.XSLTParseError as error:
        raise template.broken(f"{name}: {error}") from None


class _OwnFiles(etree.Resolver):
    """Serves includes, imports and `document()`. It never declines, because libxml2 would then load the URL itself."""

    def __init__(self, template: Template) -> None:
        super().__init__()
        self._template = template

    def parse(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        parser.resolvers.add(self)
        return etree.fromstring(self._plain(name), parser, base_url=str(self._template.file(name)))

    def resolve(self, system_url: str | None, public_id: str | None, context: Any, /) -> Any:
        name = unquote(system_url or "")
        return self.resolve_string(self._plain(name), context, base_url=system_url)

    def _plain(self, name: str) -> bytes:
        file = self._template.file(name)
        return etree.tostring(xml.parse(file.read_bytes(), f"'{file.name}' of the template '{self._template.name}'"))
