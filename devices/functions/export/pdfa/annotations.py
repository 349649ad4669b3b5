"""Repairs annotations. In PDF/A each is printed and has its own appearance, and none is a player or a program (6.3)."""

from collections.abc import Iterator

from pikepdf import Array, Dictionary, Name, Object, Stream

from ....formats.pdf.objects import annotations_on, at, entries, linked, name_of, names, number, numbers
from .actions import repair_actions
from .editor import Editor

_ALLOWED = names(
    "Text Link FreeText Line Square Circle Polygon PolyLine Highlight Underline Squiggly StrikeOut Stamp Caret Ink "
    "Popup FileAttachment Widget PrinterMark TrapNet Watermark Redact"
)
_COMMON_KEYS = names("Type Subtype Rect Contents P NM M F AP AS Border C StructParent OC")
_INVISIBLE, _HIDDEN, _PRINT, _NO_VIEW, _TOGGLE_NO_VIEW = 1, 2, 4, 32, 256


def lacks_appearance(annotation: Object) -> bool:
    corners = numbers(annotation.get("/Rect"))
    has_no_size = len(corners) == 4 and corners[:2] == corners[2:]
    return at(annotation, "/AP", "/N") is None and not has_no_size and _kind(annotation) not in ("/Link", "/Popup")


def inherited(widget: Object, key: str) -> Object | None:
    """Returns an entry of a form field, which may be inherited from any of the fields above it."""
    return next((field[key] for field in linked([widget], "/Parent") if key in field), None)


def is_hidden(annotation: Object) -> bool:
    return bool(int(number(annotation.get("/F"))) & (_HIDDEN | _NO_VIEW))


def repair_annotations(editor: Editor, page: Object) -> None:
    annotations = annotations_on(page)
    kept = [each for each in annotations if _keep_or_report(editor, each)]
    if len(kept) < len(annotations):
        editor.set(page, "/Annots", Array(kept))
    for annotation in kept:
        if _kind(annotation) not in _ALLOWED:
            editor.drop(annotation, annotation.keys() - _COMMON_KEYS)
            editor.set(annotation, "/Subtype", Name.Stamp)
        flags = annotation.get("/F")
        allowed = int(number(flags)) & ~(_INVISIBLE | _TOGGLE_NO_VIEW) | _PRINT
        if flags != allowed and not (flags is None and _kind(annotation) == "/Popup"):
            editor.set(annotation, "/F", allowed)
        _repair_appearance(editor, annotation)
        repair_actions(editor, annotation)


def appearances(page: Object) -> Iterator[Object]:
    for annotation in annotations_on(page):
        normal = at(annotation, "/AP", "/N")
        yield from (form for form in (normal, *dict(entries(normal)).values()) if isinstance(form, Stream))


def _kind(annotation: Object) -> str:
    return name_of(annotation.get("/Subtype"))


def _keep_or_report(editor: Editor, annotation: Object) -> bool:
    """Returns whether an annotation is kept. One of a forbidden kind, such as a video, is kept as its picture."""
    is_forbidden = _kind(annotation) not in _ALLOWED
    holds_something = _kind(annotation) not in ("/Popup", "/Link")
    if is_forbidden or (is_hidden(annotation) and holds_something):
        message = f"PDF/A allows no hidden annotations, sound, video or 3D, so those in '{editor.name}' were removed."
        editor.report("annotations-removed", message)
    return not is_hidden(annotation) and not (is_forbidden and lacks_appearance(annotation))


def _repair_appearance(editor: Editor, annotation: Object) -> None:
    # Only the normal appearance is allowed. A button has one for each of its states, and all others have just one.
    normal = shown = at(annotation, "/AP", "/N")
    if _kind(annotation) == "/Widget" and inherited(annotation, "/FT") == Name.Btn:
        shown = normal if entries(normal) else Dictionary(Off=_blank(editor) if normal is None else normal)
    elif isinstance(normal, Dictionary):
        shown = normal.get(name_of(annotation.get("/AS")) or "/Off")
    if not isinstance(shown, Stream | Dictionary):
        editor.drop(annotation, ["/AP"])
        if lacks_appearance(annotation):
            editor.set(annotation, "/AP", Dictionary(N=_blank(editor)))
    elif shown is not normal or len(entries(annotation.AP)) > 1:
        editor.set(annotation, "/AP", Dictionary(N=shown))


def _blank(editor: Editor) -> Object:
    return editor.pdf.make_stream(b"", Type=Name.XObject, Subtype=Name.Form, BBox=[0, 0, 1, 1])
