"""Reads PDF objects that may be missing, or of another type than the standard prescribes."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import cast

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Stream

REFERENCE = re.compile(rb"\b(\d+) (\d+) R\b")


def dictionary(value: object) -> Object:
    """Returns the value if it is a dictionary or a stream, and otherwise an empty dictionary."""
    return value if isinstance(value, Dictionary | Stream) else Dictionary()


def at(value: object, *keys: str) -> Object | None:
    """Returns the value at the end of a path through nested dictionaries."""
    for key in keys:
        value = value.get(key) if isinstance(value, Dictionary | Stream) else None
    return value  # pyright: ignore[reportReturnType]


def entries(value: object) -> list[tuple[str, Object]]:
    return list(value.items()) if isinstance(value, Dictionary) else []


def items(value: object) -> list[Object]:
    return list(value) if isinstance(value, Array) else []


def one_or_more(value: object) -> list[Object]:
    """Returns the values of an entry that may hold either one object or an array of them."""
    return [] if value is None else list(value) if isinstance(value, Array) else [value]  # pyright: ignore[reportReturnType]


def name_of(value: object) -> str:
    """Returns a name with its slash, as dictionaries use it for keys, or "" if the value is not a name."""
    return bytes(value).decode(errors="surrogateescape") if isinstance(value, Name) else ""


def text_of(value: object) -> str:
    return str(value) if isinstance(value, pikepdf.String) else ""


def number(value: object, default: float = 0) -> float:
    return float(value) if isinstance(value, int | Decimal | float) else default


def numbers(value: object) -> list[float]:
    return [number(each) for each in items(value)]


def names(spaced: str) -> frozenset[str]:
    return frozenset(f"/{name}" for name in spaced.split())


def data_of(value: object) -> bytes:
    """Returns the decoded data of a stream. It is empty if the value is not a stream or cannot be decoded."""
    try:
        return value.read_bytes() if isinstance(value, Stream) else b""
    except pikepdf.PdfError:
        return b""


def indirect(pdf: pikepdf.Pdf, value: Object) -> Object:
    """Makes an object indirect, so that several others can refer to it and `copy_foreign` accepts it."""
    return value if value.is_indirect else pdf.make_indirect(value)


def contents(page: Object) -> list[Stream]:
    return [part for part in one_or_more(page.get("/Contents")) if isinstance(part, Stream)]


def annotations_on(page: Object) -> list[Object]:
    return [each for each in items(page.get("/Annots")) if isinstance(each, Dictionary)]


def linked(first: Iterable[object], *keys: str) -> Iterator[Object]:
    """Yields these dictionaries, and all that can be reached from them through these keys, each of them once."""
    pending, seen = list(first)[::-1], set[tuple[int, int]]()
    while pending:
        found = pending.pop()
        if isinstance(found, Dictionary) and not (found.is_indirect and found.objgen in seen):
            seen.add(found.objgen)
            yield found
            pending += [each for key in keys for each in one_or_more(found.get(key))][::-1]


def bookmarks_of(pdf: pikepdf.Pdf) -> Iterator[Object]:
    return linked([at(pdf.Root, "/Outlines", "/First")], "/First", "/Next")


def name_tree(root: object) -> list[tuple[str, Object]]:
    """Returns the entries of a name tree. Unlike `pikepdf.NameTree`, it accepts an unsorted or direct tree."""
    leaves = (items(node.get("/Names")) for node in linked([root], "/Kids"))
    return [(text_of(key), value) for leaf in leaves for key, value in zip(leaf[::2], leaf[1::2], strict=False)]


def set_name_tree(pdf: pikepdf.Pdf, kind: str, values: dict[str, Object]) -> None:
    """Replaces one of the document's name trees, such as `/EmbeddedFiles`."""
    tree = pikepdf.NameTree.new(pdf)
    for key, value in values.items():
        tree[key] = value
    pdf.Root.Names = dictionary(pdf.Root.get("/Names"))
    pdf.Root.Names[kind] = tree.obj


def source_text(value: Object) -> bytes:
    """Returns an object as it is written in a file, without stream data. Searching this is quicker than a walk."""
    return (value.stream_dict if isinstance(value, Stream) else value).unparse(resolved=True)


def reachable(pdf: pikepdf.Pdf) -> Iterator[tuple[Object, bytes]]:
    """Yields each indirect dictionary, array and stream that the document uses. Saving leaves out all others.

    Each comes with its source text, and that of the strings, names and numbers that it refers to.
    """
    pending, seen = [pdf.trailer], set[tuple[bytes, bytes]]()
    while pending:
        text = source_text(found := pending.pop())
        plain: list[bytes] = []
        for reference in REFERENCE.findall(text):
            if reference not in seen and len(reference[0]) < 10 and len(reference[1]) < 6:
                target = cast(object, pdf.get_object(int(reference[0]), int(reference[1])))
                if isinstance(target, Dictionary | Array | Stream):
                    seen.add(reference)
                    pending.append(target)
                else:
                    plain.append(target.unparse(resolved=True) if isinstance(target, Object) else str(target).encode())
        yield found, b" ".join([text, *plain])


def containers(outer: Object) -> Iterator[Object]:
    """Yields an object and the direct dictionaries and arrays within it. The caller may change each as it comes."""
    pending = [outer]
    while pending:
        if isinstance(found := pending.pop(), Dictionary | Stream | Array):
            yield found
            children = found if isinstance(found, Array) else (value for _, value in found.items())
            pending += [child for child in children if isinstance(child, Dictionary | Array) and not child.is_indirect]
