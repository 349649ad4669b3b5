"""Removes an old OCR layer from a page."""

from typing import NamedTuple

import pikepdf
from pikepdf import Dictionary, Name, Object

_TEXT_OPERATORS = ("Tj", "TJ", "'", '"')
_INVISIBLE_MODE = 3


class _TextState(NamedTuple):
    """The part of the graphics state that can hide text."""

    mode: object = 0
    opacity: object = 1

    @property
    def hides_text(self) -> bool:
        return self.mode == _INVISIBLE_MODE or (self.mode == 0 and self.opacity == 0)


def remove_old_layer(pdf: pikepdf.Pdf, page: pikepdf.Page, *, visible_too: bool) -> None:
    """Removes the page's invisible text. `visible_too` removes all text, for a layer that is hidden under the scan."""
    if (content := _remove_text(page.obj, page.resources, set(), visible_too=visible_too)) is not None:
        page.obj.Contents = pdf.make_stream(content)


def _remove_text(owner: Object, resources: Object, seen: set[tuple[int, int]], *, visible_too: bool) -> bytes | None:
    """Returns the content stream of a page or a form XObject without that text, or None if it has none."""
    instructions = pikepdf.parse_content_stream(owner)
    kept: list[pikepdf.ContentStreamInstruction | pikepdf.ContentStreamInlineImage] = []
    states = [_TextState()]
    for instruction in instructions:
        match str(instruction.operator), list(instruction.operands):
            case "q", _:
                states.append(states[-1])
            case "Q", _ if len(states) > 1:
                states.pop()
            case "Tr", [mode]:
                states[-1] = states[-1]._replace(mode=mode)
            case "gs", [Name() as name] if Name.ca in (settings := _resource(resources, Name.ExtGState, name)):
                states[-1] = states[-1]._replace(opacity=settings.ca)
            case "Do", [Name() as name]:
                _clean_form(_resource(resources, Name.XObject, name), resources, seen)
            case operator, _ if operator in _TEXT_OPERATORS and (visible_too or states[-1].hides_text):
                continue
            case _:
                pass
        kept.append(instruction)
    return pikepdf.unparse_content_stream(kept) if len(kept) < len(instructions) else None


def _clean_form(form: Object, inherited: Object, seen: set[tuple[int, int]]) -> None:
    """Removes the invisible text of a form XObject. Its visible text stays, because another page may show it."""
    if isinstance(form, pikepdf.Stream) and form.get(Name.Subtype) == Name.Form and form.objgen not in seen:
        seen.add(form.objgen)
        if (content := _remove_text(form, form.get(Name.Resources, inherited), seen, visible_too=False)) is not None:
            form.write(content)


def _resource(resources: Object, kind: Name, name: Name) -> Object:
    return resources.get(kind, Dictionary()).get(name, Dictionary())
