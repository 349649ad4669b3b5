"""Removes forbidden actions. PDF/A allows links, but no scripts or commands (6.5)."""

from pikepdf import Dictionary, Object

from ....formats.pdf.objects import entries, linked, name_of, names
from .editor import Editor

_ALLOWED = names("GoTo GoToR GoToE Thread URI SubmitForm")
_PAGE_TURNS = names("NextPage PrevPage FirstPage LastPage")


def repair_actions(editor: Editor, holder: Object, key: str = "/A") -> None:
    """Repairs the action under `key`, and removes those that events such as opening a page would start."""
    removed = bool(entries(holder.get("/AA")))
    editor.drop(holder, ["/AA"])
    if isinstance(action := holder.get(key), Dictionary):
        if not _is_allowed(action):
            removed |= editor.drop(holder, [key])
        elif not all(map(_is_allowed, linked([action], "/Next"))):
            removed |= editor.drop(action, ["/Next"])
    if removed:
        report_actions(editor)


def report_actions(editor: Editor) -> None:
    editor.report("actions-removed", f"PDF/A allows no scripts or commands, so those in '{editor.name}' were removed.")


def _is_allowed(action: Object) -> bool:
    kind = name_of(action.get("/S"))
    return kind in _ALLOWED or (kind == "/Named" and name_of(action.get("/N")) in _PAGE_TURNS)
