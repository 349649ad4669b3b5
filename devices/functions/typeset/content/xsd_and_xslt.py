"""Applies a template's XSD and XSLT. They can read the template's files and no others."""

from functools import lru_cache
from typing import Any, cast
from urllib.parse import unquote

from lxml import etree

from .....model import xml
from .....model.xml import Element
from .....model.xml_schema import violations, without_namespaces
from ....formats.templates.manifest import Structure
from ....formats.templates.template import Template
from ....formats.xml_elements import invalid_content

_READ_ONLY = etree.XSLTAccessControl(
    read_file=True, write_file=False, create_dir=False, read_network=False, write_network=False
)


def validate(template: Template, structure: Structure, root: Element) -> None:
    if structure.xsd and (violation := next(violations(_schema(template, structure.xsd), root), None)):
        raise invalid_content(*violation)


def transform(template: Template, structure: Structure, root: Element) -> Element:
    if not structure.xslt:
        return root
    try:
        result = cast(Element | None, _stylesheet(template, structure.xslt)(root).getroot())
    except etree.XSLTApplyError as error:
        raise invalid_content(root, f"{structure.xslt} stopped: {_error_text(error, template)}") from None
    if result is None:
        raise template.broken(f"{structure.xslt} gave no XML element")
    return result


@lru_cache(maxsize=32)
def _schema(template: Template, name: str) -> etree.XMLSchema:
    try:
        return etree.XMLSchema(_TemplateResolver(template).parse(name))
    except etree.XMLSchemaParseError as error:
        raise template.broken(f"{name}: {_error_text(error, template)}") from None


@lru_cache(maxsize=32)
def _stylesheet(template: Template, name: str) -> etree.XSLT:
    try:
        return etree.XSLT(_TemplateResolver(template).parse(name), access_control=_READ_ONLY)
    except etree.XSLTParseError as error:
        raise template.broken(f"{name}: {_error_text(error, template)}") from None


def _error_text(error: etree.Error, template: Template) -> str:
    """Returns libxml2's message about a template's file, without namespaces and without the folder on this host."""
    return without_namespaces(str(error).replace(f"{template.folder}/", ""))


class _TemplateResolver(etree.Resolver):
    """Resolves includes, imports and `document()`. It never declines, because libxml2 would then load the URL."""

    def __init__(self, template: Template) -> None:
        super().__init__()
        self._template = template

    def parse(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        parser.resolvers.add(self)
        return etree.fromstring(self._read_safely(name), parser, base_url=str(self._template.file(name)))

    def resolve(self, system_url: str | None, public_id: str | None, context: Any, /) -> Any:
        name = unquote(system_url or "")
        return self.resolve_string(self._read_safely(name), context, base_url=system_url)

    def _read_safely(self, name: str) -> bytes:
        """Returns the file as our safe parser reads it, so that libxml2 sees no DOCTYPE."""
        file = self._template.file(name)
        return etree.tostring(xml.parse(file.read_bytes(), f"'{file.name}' of the template '{self._template.name}'"))
