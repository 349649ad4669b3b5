"""Repairs the document as a whole: its catalog, bookmarks, tags and layers."""

from pikepdf import Array, Dictionary, Name, Object

from ....formats.pdf.objects import (
    at,
    bookmarks_of,
    dictionary,
    entries,
    items,
    linked,
    name_tree,
    one_or_more,
    text_of,
)
from .actions import repair_actions, report_actions
from .editor import Editor
from .limits import repair_utf8, utf8_name


def repair_catalog(editor: Editor) -> None:
    root = editor.pdf.Root
    editor.drop(root, ["/Requirements"])
    if root.get("/NeedsRendering") is True:
        editor.drop(root, ["/NeedsRendering"])
    if name_tree(at(root, "/Names", "/JavaScript")):
        report_actions(editor)
    editor.drop(dictionary(root.get("/Names")), ["/JavaScript", "/AlternatePresentations"])
    repair_actions(editor, root, "/OpenAction")
    for bookmark in bookmarks_of(editor.pdf):
        repair_actions(editor, bookmark)
    _repair_tags(editor, dictionary(root.get("/StructTreeRoot")))
    _repair_layers(editor, dictionary(root.get("/OCProperties")))


def _repair_tags(editor: Editor, tree: Object) -> None:
    """Ensures that each element is in the tree only once, so that there is no loop, and that its type is UTF-8."""
    seen = {tree.objgen}
    for element in linked([tree], "/K"):
        repair_utf8(editor, element, "/S")
        kids, kept = one_or_more(element.get("/K")), list[Object]()
        for kid in kids:
            if isinstance(kid, Dictionary) and kid.is_indirect:
                if kid.objgen in seen:
                    continue
                seen.add(kid.objgen)
            kept.append(kid)
        if len(kept) < len(kids):
            editor.set(element, "/K", Array(kept))
    roles = entries(tree.get("/RoleMap"))
    if any(utf8_name(kind) != kind for kind, _ in roles):
        editor.set(tree, "/RoleMap", Dictionary({utf8_name(kind): role for kind, role in roles}))
    for kind, _ in entries(tree.get("/RoleMap")):
        repair_utf8(editor, tree.RoleMap, kind)


def _repair_layers(editor: Editor, layers: Object) -> None:
    """Ensures that each configuration has a unique name, lists every layer, and switches none by itself (6.9)."""
    groups = [group for group in items(layers.get("/OCGs")) if isinstance(group, Dictionary)]
    taken = {""}
    for number, configuration in enumerate(linked([layers.get("/D"), *items(layers.get("/Configs"))]), 1):
        while (name := text_of(configuration.get("/Name"))) in taken:
            editor.set(configuration, "/Name", f"{name or 'Configuration'} {number}")
        taken.add(text_of(configuration.Name))
        for automatic in items(configuration.get("/AS")):
            if at(automatic, "/Event") == Name.View:
                _fix_view_states(configuration, items(automatic.get("/OCGs")))
        editor.drop(configuration, ["/AS"])
        if "/Order" in configuration:
            listed = _groups_in(configuration.Order)
            if unlisted := [group for group in groups if group.objgen not in listed]:
                editor.set(configuration, "/Order", Array(items(configuration.Order) + unlisted))


def _fix_view_states(configuration: Object, groups: list[Object]) -> None:
    # A layer that viewers would have switched off, such as a watermark that is only printed, stays off.
    off = [group for group in groups if at(group, "/Usage", "/View", "/ViewState") == Name.OFF]
    switched = {group.objgen for group in off}
    configuration.ON = Array(each for each in linked(items(configuration.get("/ON"))) if each.objgen not in switched)
    configuration.OFF = Array(linked(items(configuration.get("/OFF")) + off))


def _groups_in(order: Object) -> set[tuple[int, int]]:
    found = set[tuple[int, int]]()
    pending = items(order)
    while pending:
        if isinstance(entry := pending.pop(), Array | Dictionary) and not (entry.is_indirect and entry.objgen in found):
            found.add(entry.objgen)
            pending += items(entry)
    return found
