"""Builds the outline of a merged PDF: a bookmark for each section, with the section's own bookmarks below it."""

from itertools import pairwise

import pikepdf
from pikepdf import Dictionary, Name, Object


class MergedOutline:
    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._root = pdf.make_indirect(Dictionary(Type=Name.Outlines))
        self._children_by_parent: list[tuple[Object, list[Object]]] = [(self._root, [])]
        self._latest: dict[tuple[str, ...], list[Object]] = {(): self._children_by_parent[0][1]}
        """The children of each bookmark on the path to the one that was added last."""

    def add(self, titles: tuple[str, ...], page: Object) -> None:
        """Adds a section's bookmark. Call it after copying the pages, which puts their bookmarks in the outline."""
        latest: dict[tuple[str, ...], list[Object]] = {(): self._children_by_parent[0][1]}
        for depth, title in enumerate(titles, 1):
            path = titles[:depth]
            if path in self._latest and depth < len(titles):
                latest[path] = self._latest[path]
                continue
            item = self._pdf.make_indirect(Dictionary(Title=title, Dest=[page, Name.Fit]))
            latest[path[:-1]].append(item)
            self._children_by_parent.append((item, latest.setdefault(path, [])))
        self._latest = latest
        if Name.Outlines in self._pdf.Root:
            own = self._pdf.Root.Outlines.get(Name.First)
            del self._pdf.Root.Outlines
            while own is not None:
                latest[titles].append(own)
                own = own.get(Name.Next)

    def write(self) -> None:
        for parent, children in reversed(self._children_by_parent):
            for child in children:
                child.Parent = parent
            for before, after in pairwise(children):
                before.Next, after.Prev = after, before
            if children:
                parent.First, parent.Last = children[0], children[-1]
                parent.Count = sum(1 + max(0, int(child.get(Name.Count, 0))) for child in children)
        if Name.First in self._root:
            self._pdf.Root.Outlines = self._root
            self._pdf.Root.PageMode = Name.UseOutlines
