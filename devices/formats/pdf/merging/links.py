"""Prepares the links and bookmarks of a PDF whose pages are about to be copied into another."""

from collections.abc import Iterator, Sequence

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, String

from ..objects import (
    annotations_on,
    at,
    bookmarks_of,
    entries,
    items,
    linked,
    name_of,
    name_tree,
    names,
    number,
    text_of,
)

_VIEWS = names("XYZ Fit FitH FitV FitR FitB FitBH FitBV")


def resolve_links(pdf: pikepdf.Pdf) -> None:
    """Makes each link and bookmark point straight at its page, or nowhere if there is none.

    Most links name their destination, and in a merged PDF that name could be one of another source's.
    """
    named = dict(name_tree(at(pdf.Root, "/Names", "/Dests")))
    named |= {name.removeprefix("/"): target for name, target in entries(pdf.Root.get("/Dests"))}
    pages = [page.obj for page in pdf.pages]
    for page in pages:
        if "/Annots" in page:
            page.Annots = Array(annotations_on(page))  # pikepdf fails on anything else in this list.
    for holder in (*bookmarks_of(pdf), *(each for page in pages for each in annotations_on(page))):
        for owner, key in _destination_entries(holder):
            if isinstance(target := owner.get(key), Name | String):
                target = named.get(text_of(target) or name_of(target)[1:])
            if (destination := _explicit_destination(target, pages)) is not None:
                owner[key] = destination
            elif key in owner:
                del owner[key]


def _destination_entries(holder: Object) -> Iterator[tuple[Object, str]]:
    """Yields the entries that hold destinations. It also repairs an action's type, on which pikepdf would fail."""
    if "/Dest" in holder:
        yield holder, "/Dest"
    for action in linked([holder.get("/A"), *(each for _, each in entries(holder.get("/AA")))], "/Next"):
        if not isinstance(action.get("/S"), Name):
            action.S = Name.URI if "/URI" in action else Name.GoTo
        if action.get("/S") == Name.GoTo:
            yield action, "/D"


def _explicit_destination(target: object, pages: Sequence[Object]) -> Object | None:
    """Returns a page object and a view. Some programs give the page's index, which a merge would make wrong."""
    parts = items(target.get("/D") if isinstance(target, Dictionary) else target)
    page, view, *position = parts if len(parts) > 1 else [*parts, None, None][:2]
    if isinstance(page, int) and 0 <= page < len(pages):
        page = pages[page]
    if not isinstance(page, Dictionary):
        return None
    if name_of(view) not in _VIEWS:
        return Array([page, Name.Fit])
    return Array([page, Name(name_of(view)), *(None if each is None else number(each) for each in position)])
