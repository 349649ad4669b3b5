"""Builds the accessibility tags of a merged PDF from those of its sources (ISO 32000-1, 14.7).

The tags are a tree of elements whose leaves point at content on the pages. Each source's leaves are listed by page
once. For a result, the leaves of the chosen pages are copied, together with the elements above them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Stream, String

from ..objects import annotations_on, at, dictionary, entries, indirect, items, names, one_or_more, text_of

_LINKS = names("K P Pg ID Ref")
"""The entries of an element that point at other parts of its document."""
_MAX_MARKS = 1_000_000
_Marks = dict[tuple[int, int], dict[int, Object]]
"""For each page or form, the element of each marked piece of its content."""


@dataclass(eq=False)
class _TagElement:
    source: Object
    parent: "_TagElement | None"


class _TagLeaf(NamedTuple):
    order: int
    element: _TagElement
    content: Object | int | None
    """None stands for an element without content, such as an empty cell of a table."""


class SourceTags:
    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self.pdf = pdf
        self.leaves: dict[tuple[int, int], list[_TagLeaf]] = defaultdict(list)
        kids = one_or_more(at(pdf.Root, "/StructTreeRoot", "/K"))
        pending: list[tuple[object, _TagElement | None, object]] = [(kid, None, None) for kid in reversed(kids)]
        seen = set[tuple[int, int]]()
        latest, order = pdf.pages[0].obj.objgen if kids else (0, 0), 0
        while pending:
            kid, parent, page = pending.pop()
            page = dictionary(kid).get("/Pg", page)
            if isinstance(kid, Dictionary) and "/S" in kid:
                if not kid.is_indirect or kid.objgen not in seen:
                    seen.add(kid.objgen)
                    element = _TagElement(kid, parent)
                    pending += [(each, element, page) for each in reversed(one_or_more(kid.get("/K")) or [None])]
            elif parent and (kid is None or isinstance(page, Dictionary)):  # The page may have been deleted.
                latest, order = page.objgen if isinstance(page, Dictionary) else latest, order + 1
                self.leaves[latest].append(_TagLeaf(order, parent, kid if isinstance(kid, Dictionary | int) else None))


class MergedTags:
    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._root = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
        self._document = pdf.make_indirect(Dictionary(Type=Name.StructElem, S=Name.Document, P=self._root, K=Array()))
        self._parents: list[Object | dict[int, Object]] = []
        """The parent tree: for a page or form the element of each mark, and for an annotation or image its element."""
        self._maps: dict[str, dict[str, Object]] = {"/RoleMap": {}, "/ClassMap": {}}
        self._identified: dict[bytes, Object] = {}
        self._sections = 0

    def add(self, tags: SourceTags, pages: Sequence[tuple[Object, Object]]) -> None:
        """Adds the tags of one section. `pages` has each page of the source with its copy."""
        self._sections += 1
        source = tags.pdf
        if (language := text_of(source.Root.get("/Lang"))) and "/Lang" not in self._pdf.Root:
            self._pdf.Root.Lang = language
        for key, merged in self._maps.items():
            if isinstance(own := at(source.Root, "/StructTreeRoot", key), Dictionary):
                self._maps[key] = dict(entries(self._pdf.copy_foreign(indirect(source, own)))) | merged
        copies: dict[_TagElement, Object] = {}
        placed: list[tuple[_TagLeaf, _CopiedPage]] = []
        for original, copy in pages:
            page = _CopiedPage(original, copy)
            placed += [(leaf, page) for leaf in tags.leaves.get(original.objgen, ())]
            if original.objgen not in tags.leaves:
                placed.append((_TagLeaf(placed[-1][0].order if placed else 0, self._tag_whole(copy), 0), page))
        firsts = [tags.leaves[original.objgen][0].order for original, _ in pages if original.objgen in tags.leaves]
        if firsts == sorted(set(firsts)):  # Otherwise pages were rearranged, and their order counts.
            placed.sort(key=lambda pair: pair[0].order)
        marks: _Marks = {}
        for leaf, page in placed:
            self._link(leaf.content, self._copy(source, leaf.element, copies), page, marks)

    def write(self) -> None:
        numbered: list[object] = []
        for key, parent in enumerate(self._parents):
            marks = Array(parent.get(mark) for mark in range(max(parent) + 1)) if isinstance(parent, dict) else None
            numbered += [key, parent if marks is None else self._pdf.make_indirect(marks)]
        root = self._root
        root.K, root.ParentTreeNextKey = self._document, len(self._parents)
        root.ParentTree = self._pdf.make_indirect(Dictionary(Nums=numbered))
        for key, merged in self._maps.items():
            root[key] = Dictionary(merged)
        if self._identified:
            listed = [entry for key in sorted(self._identified) for entry in (String(key), self._identified[key])]
            root.IDTree = self._pdf.make_indirect(Dictionary(Names=listed))
        self._pdf.Root.StructTreeRoot, self._pdf.Root.MarkInfo = root, Dictionary(Marked=True)

    def _tag_whole(self, page: Object) -> _TagElement:
        """Tags an untagged page as one block, since a screen reader skips whatever the tags leave out."""
        pikepdf.Page(page).contents_add(b"/Div <</MCID 0>> BDC\n", prepend=True)
        pikepdf.Page(page).contents_add(b"\nEMC")
        return _TagElement(Dictionary(S=Name.Div), None)

    def _copy(self, source: pikepdf.Pdf, element: _TagElement, copies: dict[_TagElement, Object]) -> Object:
        missing: list[_TagElement] = []
        ancestor: _TagElement | None = element
        while ancestor and ancestor not in copies:
            missing.append(ancestor)
            ancestor = ancestor.parent
        for each in reversed(missing):
            own = Dictionary({key: value for key, value in each.source.items() if key not in _LINKS})
            copy = copies[each] = self._pdf.copy_foreign(source.make_indirect(own))
            copy.P, copy.K = copies[each.parent] if each.parent else self._document, Array()
            copy.P.K.append(copy)
            self._make_ids_unique(each.source, copy)
            if not each.parent:
                copy.S = Name.Part if copy.get("/S") == Name.Document else copy.S
                if isinstance(language := source.Root.get("/Lang"), String) and "/Lang" not in copy:
                    copy.Lang = String(bytes(language))
        return copies[element]

    def _make_ids_unique(self, original: Object, copy: Object) -> None:
        """Prefixes the IDs by which table cells name their headers, since two sources may use the same ones."""
        prefix = b"%d." % self._sections
        if isinstance(own := original.get("/ID"), String):
            copy.ID = String(prefix + bytes(own))
            self._identified[bytes(copy.ID)] = copy
        attributes = one_or_more(copy.get("/A"))
        if any(items(at(each, "/Headers")) for each in attributes):
            copy.A = Array(Dictionary(dict(entries(each))) for each in attributes if isinstance(each, Dictionary))
            for each in (each for each in items(copy.A) if "/Headers" in each):
                each.Headers = Array(String(prefix + bytes(id)) for id in items(each.Headers) if isinstance(id, String))

    def _link(self, content: Object | int | None, element: Object, page: "_CopiedPage", marks: _Marks) -> None:
        """Points an element at its content, and the content back at the element."""
        mark = content if isinstance(content, int) else at(content, "/MCID")
        form, target = at(content, "/Stm"), at(content, "/Obj")
        if isinstance(mark, int) and 0 <= mark < _MAX_MARKS:
            holder = self._pdf.copy_foreign(form) if isinstance(form, Stream) else page.copy
            if holder.objgen not in marks:
                holder.StructParents = len(self._parents)
                self._parents.append(marks.setdefault(holder.objgen, {}))
            marks[holder.objgen][mark] = element
            reference = Dictionary(Type=Name.MCR, Pg=page.copy, MCID=mark)
            if isinstance(form, Stream):
                reference.Stm = holder
            element.K.append(reference)
        elif isinstance(target, Dictionary | Stream):
            copy = self._pdf.copy_foreign(target) if isinstance(target, Stream) else page.annotations.get(target.objgen)
            if copy is not None:
                copy.StructParent = len(self._parents)
                self._parents.append(element)
                element.K.append(Dictionary(Type=Name.OBJR, Pg=page.copy, Obj=copy))


class _CopiedPage:
    def __init__(self, original: Object, copy: Object) -> None:
        self.copy = copy
        pairs = zip(annotations_on(original), annotations_on(copy), strict=False)
        self.annotations = {annotation.objgen: its_copy for annotation, its_copy in pairs if annotation.is_indirect}
        """The copy of each annotation."""
        # These numbers point into the source's tags.
        for holder in (copy, *self.annotations.values()):
            for key in {"/StructParent", "/StructParents"} & holder.keys():
                del holder[key]
