# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""XFA forms, which few viewers can show and PDF/A forbids. Their XML holds the form and what was filled in."""

from collections.abc import Iterator

import pikepdf
from lxml import etree
from pikepdf import Name, Stream

from ....model import xml
from ....model.document import Finding
from ....model.failure import Fault
from .attachments import attach
from .objects import at, data_of, name_tree, one_or_more, set_name_tree

_DATA = "{http://www.xfa.org/schema/xfa-data/1.0/}"
_STORE = "/XFAResources"
"""The name tree in which ISO 19005-2, annex D, keeps the XML of a form that was made static."""


def xml_of(pdf: pikepdf.Pdf) -> bytes:
    """The form is one stream, or an array of names and streams that are read one after another."""
    return b"".join(
        data_of(part) for part in one_or_more(at(pdf.Root, "/AcroForm", "/XFA")) if isinstance(part, Stream)
    )


def set_aside(source: pikepdf.Pdf, result: pikepdf.Pdf, name: str) -> Iterator[Finding]:
    """Stores the XML of the form in `source` in a result that cannot have a working XFA form."""
    forms = (
        [data_of(stream) for _, stream in name_tree(at(source.Root, "/Names", _STORE))] if source is not result else []
    )
    if form := xml_of(source):
        forms.append(form)
        yield Finding(
            "xfa-removed", f"The XFA form in '{name}' no longer works. Its XML and data are kept in the file."
        )
    if forms:
        stored = [stream for _, stream in name_tree(at(result.Root, "/Names", _STORE))] + list(
            map(result.make_stream, forms)
        )
        set_name_tree(result, _STORE, {f"form-{number}": stream for number, stream in enumerate(stored, 1)})


def attach_all(pdf: pikepdf.Pdf) -> None:
    """Turns the forms that were set aside into attached files, which any viewer can save."""
    if stored := name_tree(at(pdf.Root, "/Names", _STORE)):
        details = {"filename": "xfa-form.xml", "mime_type": "text/xml", "description": "The XFA form and its data"}
        attach(
            pdf,
            [
                pikepdf.AttachedFileSpec(pdf, data_of(form), relationship=Name.Source, **details).obj
                for _, form in stored
            ],
        )
        del pdf.Root.Names[_STORE]


def filled_in(form: bytes, name: str) -> list[str]:
    """The form's data as indented lines. A value has the caption of its field, or else the name of its element."""
    try:
        root = xml.parse(form, f"The XFA form in '{name}'")
    except Fault:
        return form.decode(errors="replace").splitlines()  # Even so, its data can be read.
    captions = _captions(root)
    lines: list[str] = []

    def add(element: xml.Element, indent: str) -> None:
        key = etree.QName(element).localname
        label, text = captions.get(key) or key, "".join(element.itertext()).strip()
        attributes = [(each, value) for each, value in element.items() if not each.startswith("{") and value.strip()]
        is_value = element.find("{*}*") is None or element.find("{http://www.w3.org/1999/xhtml}*") is not None
        if element.get(f"{_DATA}contentType", "").startswith("image/") and text:
            text = "(a picture, which is kept in the form's XML)"
        elif is_value and len(element):  # Formatted text.
            text = "\n".join("".join(each.itertext()) for each in element.iterfind(".//{*}p")) or text
        start = len(lines)
        lines.append(
            f"{indent}{label}: {text}".replace("\n", f"\n{indent}  ") if is_value and text else f"{indent}{label}"
        )
        lines.extend(f"{indent}  {captions.get(each) or each}: {value}" for each, value in attributes)
        for child in () if is_value else element.iterfind("{*}*"):
            add(child, indent + "  ")
        if not text and len(lines) == start + 1:
            lines.pop()

    for record in root.iterfind(f".//{_DATA}data/{{*}}*"):
        add(record, "")
    return lines


def _captions(root: xml.Element) -> dict[str, str]:
    """A name that fields with different captions share gets none."""
    captions: dict[str, str] = {}
    for field in root.iterfind("{*}template//{*}field[@name]"):
        parts = field.iterfind("{*}caption/{*}value")
        caption = " ".join(" ".join(text for part in parts for text in part.itertext()).split()).rstrip(":")
        name = field.get("name", "")
        captions[name] = caption if captions.get(name, caption) == caption else ""
    return captions
