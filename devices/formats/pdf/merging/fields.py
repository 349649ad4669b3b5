"""Carries form fields into a merged PDF.

pikepdf can do that as it copies pages, but then reads all the fields that are there already for each further source.
"""

from collections import Counter
from collections.abc import Sequence

import pikepdf
from pikepdf import Array, Object

from ..objects import annotations_on, text_of


def copy_fields(merged: pikepdf.Pdf, copied: Sequence[tuple[pikepdf.Pdf, Sequence[tuple[Object, Object]]]]) -> None:
    """Gives each copied page its own annotations and fields. `copied` has each source's pages and their copies."""
    form, uses = merged.acroform, Counter[str]()
    for source, pages in copied:
        if not (own_form := source.acroform).exists:
            continue
        for original, copy in pages:
            if not annotations_on(original):
                continue
            result = form.transform_annotations(original.Annots, from_qpdf=source, from_acroform=own_form)
            annotations, fields, _ = result
            copy.Annots = Array(annotations)
            _number_names(fields, uses)
            form.add_and_rename_fields(fields)  # pyright: ignore[reportArgumentType]


def _number_names(fields: list[Object], uses: Counter[str]) -> None:
    """Numbers repeated field names, which would share one value. qpdf would try every number from 1 for each."""
    names = [text_of(field.get("/T")) for field in fields]
    for field, name in zip(fields, names, strict=True):
        if name and uses[name]:
            field.T = f"{name}+{uses[name]}"
    uses.update(set(names))
