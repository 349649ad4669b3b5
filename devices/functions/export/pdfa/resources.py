"""Finds and adds the named resources of a page, form, pattern or Type 3 font."""

from dataclasses import dataclass
from itertools import count
from typing import Self

from pikepdf import Dictionary, Object

from ....formats.pdf.objects import at, dictionary
from .editor import Editor


@dataclass(frozen=True)
class Resources:
    editor: Editor
    owner: Object
    outer: Self | None = None
    """The resources of whatever draws the owner."""

    def find(self, kind: str, name: str) -> Object | None:
        """Finds a resource. Viewers also search the outer resources, but PDF/A does not (6.2.2), so it is copied."""
        found = at(self.owner, "/Resources", kind, name) if name else None
        if found is None and self.outer and (found := self.outer.find(kind, name)) is not None:
            self.add(kind, name, found)
        return found

    def own(self, kind: str) -> Object:
        return dictionary(at(self.owner, "/Resources", kind))

    def add(self, kind: str, name: str, value: object) -> None:
        holder = self.owner
        for key in ("/Resources", kind):
            if not isinstance(holder.get(key), Dictionary):
                holder[key] = Dictionary()
            holder = holder[key]
        self.editor.set(holder, name, value)

    def add_xobject(self, xobject: Object) -> str:
        """Adds an XObject under an unused name, and returns that name."""
        candidates = (f"/X{xobject.objgen[0]}.{attempt}" for attempt in count())
        name = next(each for each in candidates if each not in self.own("/XObject"))
        self.add("/XObject", name, xobject)
        return name
