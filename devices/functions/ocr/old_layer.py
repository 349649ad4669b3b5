"""Takes an old OCR layer off a page."""

import pikepdf
from pikepdf import Name, Object

_SHOWING = ("Tj", "TJ", "'", '"')
_INVISIBLE = 3


def remove_old_layer(pdf: pikepdf.Pdf, page: pikepdf.Page, painted_too: bool) -> None:
    """`painted_too` is for a layer that lies underneath the scan."""
    if (content := _without_text(page.obj, page.resources, painted_too, set())) is not None:
        page.obj.Contents = pdf.make_stream(content)


def _without_text(owner: Object, resources: Object, painted_too: bool, seen: set[tuple[int, int]]) -> bytes | None:
    """The content of a page or a form, or None if it had no such text."""
    instructions = pikepdf.parse_content_stream(owner)
    kept: list[pikepdf.ContentStreamInstruction | pikepdf.ContentStreamInlineImage] = []
    modes: list[object] = [0]
    for instruction in instructions:
        match str(instruction.operator), list(instruction.operands):
            case "q", _:
                modes.append(modes[-1])
            case "Q", _ if len(modes) > 1:
                modes.pop()
            case "Tr", [mode]:
                modes[-1] = mode
            case "Do", [Name() as name]:
                _clean_form(resources.get(Name.XObject, pikepdf.Dictionary()).get(name), resources, seen)
            case operator, _ if operator in _SHOWING and (painted_too or modes[-1] == _INVISIBLE):
                continue
            case _:
                pass
        kept.append(instruction)
    return pikepdf.unparse_content_stream(kept) if len(kept) < len(instructions) else None


def _clean_form(form: Object | None, inherited: Object, seen: set[tuple[int, int]]) -> None:
    """Only of invisible text: another page may show the same form uncovered."""
    if isinstance(form, pikepdf.Stream) and form.get(Name.Subtype) == Name.Form and form.objgen not in seen:
        seen.add(form.objgen)
        if (content := _without_text(form, form.get(Name.Resources, inherited), False, seen)) is not None:
            form.write(content)
