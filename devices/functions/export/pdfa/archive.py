"""Converts any PDF to PDF/A, step by step, and checks whether a file already conforms."""

import io
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import pikepdf
from pikepdf import Dictionary, Name, Object, Stream, pdfa

from .....model.failure import Fault
from ....formats.pdf import xfa
from ....formats.pdf.attachments import embedded_stream
from ....formats.pdf.objects import containers, data_of, items, reachable
from ....formats.pdf.saving import save_verified
from . import annotations, attachments, forms, metadata, syntax
from .catalog import repair_catalog
from .colour import add_output_intent
from .content import ContentRepair
from .editor import Editor, UnrepairableError
from .fonts.repair import repair_fonts
from .limits import repair_object
from .pages import inherit_attributes, repair_page


def conforms(file: BinaryIO, flavour: str) -> bool:
    """Returns whether a file claims to be of this flavour and needs no repair. In doubt, it returns False."""
    try:
        with pikepdf.open(file, inherit_page_attributes=False) as pdf:
            if not metadata.claims(packet := data_of(pdf.Root.get("/Metadata")), flavour):
                return False
            file.seek(0)
            data = file.read()
            if not (metadata.is_valid(packet, flavour) and syntax.is_well_formed(pdf, data)):
                return False
            if not (forms.form_conforms(pdf) and syntax.signatures_conform(pdf, data)):
                return False
            editor = Editor(pdf, "")
            inherit_attributes(editor)
            _repair_objects(editor, flavour, parts_shown=True)
            content, faulty = _repair_pages(editor)
            repair_fonts(editor, content.finish())
            return not (editor.changed or faulty)
    except (pikepdf.PdfError, pikepdf.PasswordError, Fault):
        return False


def write_archival(pdf: pikepdf.Pdf, target: Path, name: str, flavour: str, parts_shown: bool) -> Editor:
    """Repairs the PDF and saves it as PDF/A. Returns the editor, which has the findings."""
    editor = Editor(pdf, name)
    _set_form_aside(editor, flavour)
    is_flattened = forms.has_fields(pdf)
    with ExitStack() as stack:
        if forms.needs_drawing(pdf):
            pdf = editor.pdf = stack.enter_context(forms.draw_appearances(pdf, target.with_name("appearances.pdf")))
            editor.text_changed = True
        editor.drop(pdf.Root, ["/AcroForm", "/Perms", "/Version", "/Extensions"])
        add_output_intent(editor)
        _repair_objects(editor, flavour, parts_shown)
        content, faulty = _repair_pages(editor)
        if faulty:
            _rasterize(editor, content, faulty, target)
        repair_fonts(editor, content.finish())
        metadata.declare(editor, flavour, is_redrawn=is_flattened or bool(faulty))
        save_verified(
            pdf, target, name, **pdfa.resolve_save_kwargs(flavour, force_version="1.7", deterministic_id=True)
        )
    return editor


def _set_form_aside(editor: Editor, flavour: str) -> None:
    pdf, name = editor.pdf, editor.name
    if forms.has_fields(pdf):
        editor.report("form-flattened", f"The form in '{name}' shows its values and can no longer be filled in.")
    if forms.has_hidden_values(pdf):
        editor.report("annotations-removed", f"PDF/A allows no hidden form fields, so those in '{name}' were removed.")
    for finding in xfa.set_aside(pdf, pdf, name):
        editor.report(finding.code, finding.message)
    if flavour == "3b":
        xfa.attach_all(pdf)


def _repair_objects(editor: Editor, flavour: str, parts_shown: bool) -> None:
    """Applies the repairs for what may occur anywhere in the file."""
    files: list[Object] = []
    associated: list[Object] = []
    for found, text in reachable(editor.pdf):
        repair_object(editor, found, text)
        if not any(key in text for key in (b"/EF", b"/AF", b"/Metadata", b"/Type /File", b"/Type /F ")):
            continue
        for holder in (each for each in containers(found) if isinstance(each, Dictionary | Stream)):
            associated += items(holder.get("/AF"))
            if embedded_stream(holder) is not None:
                files.append(holder)
            elif holder.get("/Type") in (Name.Filespec, Name.F):
                # It only links to a file. In PDF/A-3, its type alone would make it count as an attachment.
                editor.drop(holder, ["/EF", "/Type"] if flavour == "3b" else ["/EF"])
            packet, is_catalog = holder.get("/Metadata"), holder.objgen == editor.pdf.Root.objgen
            if isinstance(packet, Stream) and not is_catalog and not metadata.is_valid(data_of(packet), flavour):
                editor.drop(holder, ["/Metadata"])
    if flavour == "3b":
        attachments.keep_all(editor, files, associated)
    else:
        attachments.keep_conforming(editor, files, lambda data: conforms(io.BytesIO(data), flavour), parts_shown)
    repair_catalog(editor)


def _repair_pages(editor: Editor) -> tuple[ContentRepair, dict[int, UnrepairableError]]:
    """Repairs the pages. It also returns those that cannot be repaired, each with the reason."""
    content = ContentRepair(editor)
    faulty: dict[int, UnrepairableError] = {}
    for number, page in enumerate((each.obj for each in editor.pdf.pages), 1):
        repair_page(editor, page)
        annotations.repair_annotations(editor, page)
        try:
            content.repair_page(page)
        except UnrepairableError as error:
            faulty[number] = error
        try:
            for appearance in annotations.appearances(page):
                content.repair_appearance(appearance, page)
        except UnrepairableError as error:
            message = f"'{editor.name}' cannot be made PDF/A: an annotation on page {number} has {error}."
            raise Fault("not-conformant", message, "Ask for the format pdf, or remove the annotation.") from None
    return content, faulty


def _rasterize(editor: Editor, content: ContentRepair, faulty: dict[int, UnrepairableError], target: Path) -> None:
    from .redraw import redraw  # It is seldom needed, and imports the OCR text layer.

    editor.pdf.save(source := target.with_name("unrepairable.pdf"), fix_metadata_version=False)
    redraw(editor.pdf, source, faulty)
    for number in faulty:
        content.repair_page(editor.pdf.pages[number - 1].obj)
    editor.text_changed = True
    first, reason = next(iter(faulty.items()))
    message = (
        f"These pages of '{editor.name}' became images with searchable text: {', '.join(map(str, faulty))}. "
        f"Page {first} has {reason}, which PDF/A cannot hold."
    )
    editor.report("page-rasterized", message)
    if "/StructTreeRoot" in editor.pdf.Root:
        editor.report("tags-removed", f"The pages of '{editor.name}' that became images lost their accessibility tags.")
