"""Picks the template for a content: the one that the job names, or the only one that accepts its structure."""

from collections.abc import Mapping
from functools import cache, lru_cache

from ....model.document import Document
from ....model.failure import Fault, suggest
from ....model.function import Work
from . import SHIPPED, records
from .content import Content, misfit, place
from .manifest import Structure
from .order import annexed
from .structure import validate
from .template import Template

_managed = lru_cache(maxsize=64)(Template)


@cache
def _shipped() -> dict[str, Template]:
    return {folder.name: Template(folder.name, folder) for folder in sorted(SHIPPED.iterdir())}


def available(document: Document, work: Work) -> dict[str, Template]:
    """The shipped templates, and over them those of the project that the job is pinned to."""
    pinned = annexed(document, "templates/", work)
    return _shipped() | {name: _managed(name, path) for name, path in pinned.items()}


def choose(
    templates: Mapping[str, Template], name: str, content: Content, defaults: records.Fields
) -> tuple[Template, Structure]:
    if name and name not in templates:
        raise Fault("unknown-template", f"There is no template '{name}'.", suggest(name, templates))
    fitting: list[tuple[Template, Structure]] = []
    refusals: list[Fault] = []
    for template in [templates[name]] if name else templates.values():
        if structure := next((each for each in template.manifest.accepts if content.matches(each)), None):
            try:
                validate(template, structure, content.value)
                records.check_needs(structure, content, defaults)
                fitting.append((template, structure))
            except Fault as refusal:
                refusals.append(refusal)
    # A table or JSON has no root element: the fields that a template asks for are its structure.
    fitting = [pair for pair in fitting if pair[1].needs and content.syntax != "xml"] or fitting
    if len(fitting) > 1:
        raise Fault(
            "ambiguous-template",
            f"Several templates accept '{content.name}': {', '.join(each.name for each, _ in fitting)}.",
            "Name one with the parameter 'template'.",
        )
    if fitting:
        return fitting[0]
    if refusals:
        raise refusals[-1]
    if name:
        where = place(content.value) if content.syntax == "xml" else "line 1"
        accepted = templates[name].manifest.summary
        raise misfit(where, f"'{content.name}' is {content}, and '{name}' accepts {accepted}")
    raise Fault(
        "no-template",
        f"'{content.name}' is {content}, which none of the templates accepts: {', '.join(templates)}.",
        "Add one with `oakgall template add`. For finished documents, use the flow 'convert'.",
    )
