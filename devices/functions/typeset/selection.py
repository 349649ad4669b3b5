"""Picks the template for a content: the one that the job names, or the only one that accepts its structure."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from ....model.document import Document
from ....model.failure import Fault, suggest
from ....model.function import Work
from ...formats.templates import SHIPPED
from ...formats.templates.manifest import Structure
from ...formats.templates.template import Template
from ...formats.xml_elements import misfit, place
from .content import records
from .content.parsing import Content
from .content.xsd_and_xslt import validate
from .readers import parse_locale
from .typesetter import annexed


class Choice(NamedTuple):
    template: Template
    structure: Structure


_managed = lru_cache(maxsize=64)(Template)


@cache
def shipped() -> dict[str, Template]:
    return {folder.name: Template(folder.name, folder) for folder in sorted(SHIPPED.iterdir())}


def available(document: Document, work: Work) -> dict[str, Template]:
    """The shipped templates, and over them those of the project that the job is pinned to."""
    pinned = {**work.templates, **annexed(document, "templates/")}  # Stored jobs of format 1 have annexes.
    return shipped() | {name: _managed(name, work.path(file)) for name, file in pinned.items()}


def choose(templates: Mapping[str, Template], name: str, content: Content, defaults: records.Fields) -> Choice:
    if name and name not in templates:
        raise Fault("unknown-template", f"There is no template '{name}'.", suggest(name, templates))
    fitting = _fitting([templates[name]] if name else templates.values(), content, defaults)
    if content.syntax != "xml":  # With no root element, the fields that a template needs are its structure.
        fitting = [each for each in fitting if each.structure.needs] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise Fault(
            "ambiguous-template",
            f"Several templates accept '{content.name}': {', '.join(each.template.name for each in fitting)}.",
            "Name one with the parameter 'template'.",
        )
    if name:
        where = place(content.value) if content.syntax == "xml" else "line 1"
        raise misfit(where, f"'{content.name}' is {content}, and '{name}' accepts {templates[name].manifest.summary}")
    raise Fault(
        "no-template",
        f"'{content.name}' is {content}, which none of the templates accepts: {', '.join(templates)}.",
        "Add one with `oakgall template add`. For finished documents, use the flow 'convert'.",
    )


def check_language(template: Template, language: str) -> None:
    spoken, locale = template.manifest.languages, parse_locale(language)
    if language and spoken and (locale is None or locale[0] not in spoken):
        message = f"The template '{template.name}' does not speak the language '{language}'."
        raise Fault("bad-parameter", message, f"Use one of its languages: {', '.join(spoken)}.")


def _fitting(templates: Iterable[Template], content: Content, defaults: records.Fields) -> list[Choice]:
    """If each template for this kind of content refuses it, the last one's reason is raised."""
    fitting: list[Choice] = []
    refusal: Fault | None = None
    for template in templates:
        if structure := next(filter(content.matches, template.manifest.accepts), None):
            try:
                validate(template, structure, content.value)
                records.check_needs(structure, content, defaults)
                fitting.append(Choice(template, structure))
            except Fault as fault:
                refusal = fault
    if refusal and not fitting:
        raise refusal
    return fitting
