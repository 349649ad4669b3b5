# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The steps from any PDF to a PDF/A, each tried only if the gentler ones were not enough."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from textwrap import shorten

import pikepdf
from pikepdf import pdfa

from .....model.document import Finding
from .....model.failure import Fault
from ..written import write
from . import annotations, validation, xmp
from .attachments import mend_attachments
from .mend import mend

logging.getLogger("fontTools").setLevel(logging.ERROR)  # It remarks on the date in every subset font.


def write_archival(pdf: pikepdf.Pdf, target: Path, name: str, flavour: str, parts_shown: bool) -> Iterator[Finding]:
    extensions = xmp.read_extensions(pdf)

    def attempt() -> list[pdfa.Finding]:
        pdfa.prepare(pdf, flavour)
        plain = pdf.Root.Metadata.read_bytes()
        xmp.add_extensions(pdf, extensions)
        write(pdf, target, name, **validation.save_settings(flavour))
        return validation.problems(target, flavour, plain)

    with ExitStack() as stack:
        if annotations.lack_appearances(pdf):
            if any(field.field_type for field in pdf.acroform.fields):
                yield Finding("form-flattened", f"The form in '{name}' shows its values and can no longer be filled.")
            pdf = stack.enter_context(annotations.with_appearances(pdf, target.with_name("appearances.pdf")))
        yield from mend_attachments(pdf, name, flavour, parts_shown)
        yield from annotations.mend_annotations(pdf, name)
        yield from mend(pdf, name)
        problems = attempt()
        if problems:
            pdf.remove_unreferenced_resources()
            problems = attempt()
        if problems and (faulty := validation.faulty_pages(target, flavour)):
            from .redraw import redraw

            redraw(pdf, target, faulty)
            yield Finding(
                "page-rasterized",
                f"These pages of '{name}' became images with searchable text: {', '.join(map(str, faulty))}. "
                f"PDF/A cannot hold them as they were: {shorten(next(iter(faulty.values())).message, 120)}.",
            )
            problems = attempt()
    if problems:
        message = f"'{name}' cannot be made PDF/A-{flavour}: {problems[0].message} ({problems[0].rule})."
        raise Fault("not-conformant", message, "Ask for the format pdf, or make the file anew from its source.")
