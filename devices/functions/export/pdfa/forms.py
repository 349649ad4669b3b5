# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Makes form fields part of their pages, and draws the annotations that a file leaves to the viewer."""

import unicodedata
import warnings
from collections import Counter
from pathlib import Path

import pikepdf
import pymupdf
from pikepdf import Array, Name, Object
from pymupdf import mupdf

from ....formats.pdf.objects import annotations_on, at, items, linked, name_of, number, numbers, one_or_more, text_of
from .annotations import inherited, is_hidden, lacks_appearance

_TYPED = (mupdf.PDF_WIDGET_TYPE_TEXT, mupdf.PDF_WIDGET_TYPE_COMBOBOX, mupdf.PDF_WIDGET_TYPE_LISTBOX)


def needs_drawing(pdf: pikepdf.Pdf) -> bool:
    return any(_is_widget(each) or lacks_appearance(each) for page in pdf.pages for each in annotations_on(page.obj))


def has_fields(pdf: pikepdf.Pdf) -> bool:
    return bool(_widgets(pdf))


def has_hidden_values(pdf: pikepdf.Pdf) -> bool:
    """Returns whether a field that no page shows has been filled in."""
    widgets = _widgets(pdf)
    shown = {field.objgen for field in linked((each for each in widgets if not is_hidden(each)), "/Parent")}
    fields = [*linked(items(at(pdf.Root, "/AcroForm", "/Fields")), "/Kids"), *linked(widgets, "/Parent")]
    return any(
        field.objgen not in shown
        and field.get("/V") not in (None, "", Name.Off)
        and inherited(field, "/FT") != Name.Sig
        for field in fields
    )


def form_conforms(pdf: pikepdf.Pdf) -> bool:
    """Returns whether the form can stay, which it can if it leaves nothing to a script or to the viewer (6.4)."""
    form, widgets = pdf.Root.get("/AcroForm"), _widgets(pdf)
    return (
        at(form, "/NeedAppearances") is not True
        and at(form, "/XFA") is None
        and not any("/A" in each or "/AA" in each for each in linked(items(at(form, "/Fields")) + widgets, "/Kids"))
    )


def draw_appearances(pdf: pikepdf.Pdf, target: Path) -> pikepdf.Pdf:
    """Returns a copy of the PDF in which MuPDF has drawn the missing appearances and flattened the form."""
    for page in pdf.pages:
        if not all(map(_is_shown, annotations := annotations_on(page.obj))):
            page.obj.Annots = Array(filter(_is_shown, annotations))
    for widget in _widgets(pdf):
        _prepare(widget)
    is_stale = at(pdf.Root, "/AcroForm", "/NeedAppearances") is True
    source = target.with_suffix(".source")
    with warnings.catch_warnings(action="ignore"):  # pikepdf warns of fields that the form does not list.
        pdf.save(source, fix_metadata_version=False)
    with pymupdf.open(source, filetype="pdf") as copy:
        for page in copy:
            own = mupdf.pdf_page_from_fz_page(page.this)
            annotation = own.pdf_first_annot()
            while annotation.m_internal:
                _draw(annotation, False)
                annotation = annotation.pdf_next_annot()
            widget = own.pdf_first_widget()
            while widget.m_internal:
                _draw(widget, is_stale and widget.pdf_widget_type() in _TYPED)
                if widget.pdf_widget_type() == mupdf.PDF_WIDGET_TYPE_TEXT and not _shows_whole_value(widget):
                    _keep_value_as_note(own, widget)
                widget = widget.pdf_next_widget()
        copy.bake(annots=False, widgets=True)
        copy.save(target, garbage=1)
    return pikepdf.open(target)


def _prepare(widget: Object) -> None:
    """Changes a field so that MuPDF draws what other viewers show."""
    kind, value, flags = inherited(widget, "/FT"), inherited(widget, "/V"), int(number(inherited(widget, "/Ff")))
    if kind == Name.Ch:
        _show_only_chosen(widget)
    elif kind == Name.Tx and flags & mupdf.PDF_TX_FIELD_IS_PASSWORD:
        widget.V = "*" * len(text_of(value))
    elif kind == Name.Btn and "/AS" not in widget and isinstance(value, Name):
        is_bare_check_box = "/AP" not in widget and not flags & mupdf.PDF_BTN_FIELD_IS_RADIO
        if is_bare_check_box or at(widget, "/AP", "/N", name_of(value)) is not None:
            widget.AS = value


def _show_only_chosen(widget: Object) -> None:
    """Keeps only the chosen labels. MuPDF would mark no option of a list, and show a drop-down's code."""
    options = [[text_of(part) for part in one_or_more(each)] or [""] for each in items(inherited(widget, "/Opt"))]
    labels, indices = {option[0]: option[-1] for option in options}, set(numbers(inherited(widget, "/I")))
    by_value = [labels.get(text_of(value), text_of(value)) for value in one_or_more(inherited(widget, "/V"))]
    if chosen := by_value or [option[-1] for index, option in enumerate(options) if index in indices]:
        widget.V = chosen[0]
    widget.Opt, widget.TI = Array(chosen), 0


def _draw(annotation: mupdf.PdfAnnot, force: bool) -> None:
    if force or not annotation.pdf_annot_obj().pdf_dict_getp("AP/N").m_internal:
        mupdf.pdf_dirty_annot(annotation)
        mupdf.pdf_update_annot(annotation)


def _shows_whole_value(widget: mupdf.PdfAnnot) -> bool:
    # A viewer lets the reader scroll through a value that is too long for its field, but a page cannot.
    if not (value := _letters(widget.pdf_annot_field_value())):
        return True
    options = mupdf.FzStextOptions(mupdf.FZ_STEXT_CLIP)
    return value <= _letters(pymupdf.TextPage(mupdf.FzStextPage(widget, options)).extractText())


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _keep_value_as_note(page: mupdf.PdfPage, widget: mupdf.PdfAnnot) -> None:
    """Adds a note with the field's value over it. The note gets a blank appearance later, so nothing changes."""
    document, field = page.doc(), widget.pdf_annot_obj()
    note = document.pdf_add_new_dict(4)
    note.pdf_dict_puts("Subtype", mupdf.pdf_new_name("Text"))
    note.pdf_dict_puts("Rect", field.pdf_dict_gets("Rect"))
    note.pdf_dict_puts("T", mupdf.pdf_new_text_string(mupdf.pdf_field_label(field)))
    note.pdf_dict_puts("Contents", mupdf.pdf_new_text_string(widget.pdf_annot_field_value()))
    page.obj().pdf_dict_gets("Annots").pdf_array_push(note)


def _widgets(pdf: pikepdf.Pdf) -> list[Object]:
    return [each for page in pdf.pages for each in annotations_on(page.obj) if _is_widget(each)]


def _is_widget(annotation: Object) -> bool:
    return annotation.get("/Subtype") == Name.Widget


def _is_shown(annotation: Object) -> bool:
    # For a signature field that has no appearance, MuPDF would draw a marker of its own.
    if not _is_widget(annotation):
        return True
    is_signature = inherited(annotation, "/FT") == Name.Sig
    return not is_hidden(annotation) and not (is_signature and lacks_appearance(annotation))
