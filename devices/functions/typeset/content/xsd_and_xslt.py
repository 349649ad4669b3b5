"""Applies a template's XSD and XSLT, which can read the template's files and no others."""

from functools import lru_cache
from typing import Any, cast
from urllib.parse import unquote

from lxml import etree

from .....model import xml
from .....model.xml import Element
from ....formats.templates.manifest import Structure
from ....formats.templates.template import Template
from ....formats.xml_elements import misfit, place
from ....formats.xml_schema import violations, without_namespaces

_READ_ONLY = etree.XSLTAccessControl(
    read_file=True, write_file=False, create_dir=False, read_network=False, write_network=False
)


def validate(template: Template, structure: Structure, root: Element) -> None:
    if structure.xsd and (violation := next(violations(_schema(template, structure.xsd), root), None)):
        element, why = violation
        raise misfit(place(element), why)


def transform(template: Template, structure: Structure, root: Element) -> Element:
    if not structure.xslt:
        return root
    try:
        result = cast(Element | None, _stylesheet(template, structure.xslt)(root).getroot())
    except etree.XSLTApplyError as error:
        raise misfit(place(root), f"{structure.xslt} stopped: {_plain(error, template)}") from None
    if result is None:
        raise template.broken(f"{structure.xslt} gave no XML element")
    return result


@lru_cache(maxsize=32)
def _schema(template: Template, name: str) -> etree.XMLSchema:
    try:
        return etree.XMLSchema(_OwnFiles(template).parse(name))
    except etree.XMLSchemaParseError as error:
        raise template.broken(f"{name}: {_plain(error, template)}") from None


@lru_cache(maxsize=32)
def _stylesheet(template: Template, name: str) -> etree.XSLT:
    try:
        return etree.XSLT(_OwnFiles(template).parse(name), access_control=_READ_ONLY)
    except etree.XSLTParseError as error:
        raise template.broken(f"{name}: {_plain(error, template)}") from None


def _plain(error: etree.Error, template: Template) -> str:
    """A message of libxml2 about the template's own file, without its folder on this host and its namespaces."""
    return without_namespaces(str(error).replace(f"{template.folder}/", ""))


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
