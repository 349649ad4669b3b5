# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Ways through a PDF's objects."""

from collections.abc import Collection, Iterator

import pikepdf
from pikepdf import Array, Dictionary, Object, Stream


def containers(pdf: pikepdf.Pdf) -> Iterator[Object]:
    """Every dictionary, stream and array, direct ones too. The caller may change each as it comes."""
    pending: list[object] = list(pdf.objects)
    while pending:
        found = pending.pop()
        if isinstance(found, Dictionary | Stream | Array):
            yield found
            children = found if isinstance(found, Array) else (value for _, value in found.items())
            pending += [child for child in children if isinstance(child, Dictionary | Array) and not child.is_indirect]


def drop(dictionary: Object, keys: Collection[str]) -> None:
    for key in [key for key in dictionary.keys() if key in keys]:  # noqa: SIM118
        del dictionary[key]


def keep_only(dictionary: Object, keys: Collection[str]) -> None:
    drop(dictionary, set(dictionary.keys()).difference(keys))


def names(spaced: str) -> frozenset[str]:
    return frozenset(f"/{name}" for name in spaced.split())


def entries(dictionary: Object | None) -> list[tuple[str, Object]]:
    return list(dictionary.items()) if isinstance(dictionary, Dictionary) else []


def items(array: Object | None) -> list[Object]:
    return list(array) if isinstance(array, Array) else []
