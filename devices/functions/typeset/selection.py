"""Selects the template for a content: the one that the job names, or else the only one that accepts its structure."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from ....model.failure import Fault, suggest
from ....model.function import Work
from ...formats.locales import parse_locale
from ...formats.templates.manifest import Structure
from ...formats.templates.template import Template, shipped_templates
from ...formats.xml_elements import invalid_content
from .content.fields import Fields
from .content.parsing import Content
from .content.records import check_needed_fields
from .content.xsd_and_xslt import validate


class TemplateMatch(NamedTuple):
    template: Template
    structure: Structure


_managed_template = lru_cache(maxsize=64)(Template)


def available_templates(work: Work) -> dict[str, Template]:
    """Returns the shipped templates and the job's pinned ones. A pinned one replaces a shipped one of the same name."""
    pinned = {name: _managed_template(name, work.path(file)) for name, file in work.templates.items()}
    return shipped_templates() | pinned


def select_template(templates: Mapping[str, Template], name: str, content: Content, defaults: Fields) -> TemplateMatch:
    if name and name not in templates:
        raise Fault("unknown-template", f"There is no template '{name}'.", suggest(name, templates))
    matches = _matching([templates[name]] if name else templates.values(), content, defaults)
    if content.syntax != "xml":  # JSON and CSV have no root element, so a template that names its fields is preferred.
        matches = [each for each in matches if each.structure.needs] or matches
    if len(matches) == 1:
        return matches[0]
    if matches:
        message = f"Several templates accept '{content.name}': {', '.join(each.template.name for each in matches)}."
        raise Fault("ambiguous-template", message, "Name one with the parameter 'template'.")
    if name:
        reason = f"'{content.name}' is {content}, and '{name}' accepts {templates[name].manifest.summary}"
        raise invalid_content(content.value if content.syntax == "xml" else "line 1", reason)
    message = f"'{content.name}' is {content}, which none of the templates accepts: {', '.join(templates)}."
    remedy = "Add one with `oakgall template add`. For finished documents, use the flow 'convert'."
    raise Fault("no-template", message, remedy)


def check_language(template: Template, language: str) -> None:
    supported, locale = template.manifest.languages, parse_locale(language)
    if language and supported and (locale is None or locale[0] not in supported):
        message = f"The template '{template.name}' does not support the language '{language}'."
        raise Fault("bad-parameter", message, f"Use one of its languages: {', '.join(supported)}.")


def _matching(templates: Iterable[Template], content: Content, defaults: Fields) -> list[TemplateMatch]:
    """Returns the templates that accept the content. If all for its kind refuse it, the last refusal is raised."""
    matches: list[TemplateMatch] = []
    refusal: Fault | None = None
    for template in templates:
        if structure := next(filter(content.matches, template.manifest.accepts), None):
            try:
                validate(template, structure, content.value)
                check_needed_fields(structure, content, defaults)
                matches.append(TemplateMatch(template, structure))
            except Fault as fault:
                refusal = fault
    if refusal and not matches:
        raise refusal
    return matches
