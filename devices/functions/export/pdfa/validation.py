# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Validates a written file with pikepdf, which approves only what it knows to conform.

It does not know some things that PDF/A allows: shadings, patterns, spot colours, layers, JPEG 2000, Type 3 and some CFF
fonts. In a copy that is never saved, each of them that meets its own rules is swapped for something with the same
duties that the validator does know. A pattern's cell becomes a form, for instance, so that its fonts and colours are
still checked. Whatever is not swapped is refused.
"""

import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Name, NamePath, Object, Stream, String, pdfa

from .cff import restate
from .objects import containers, drop, entries, items, names

_PROCESS_COLOURS = names("Cyan Magenta Yellow Black None")
_PLAIN_ARRAYS = names("Dest D Border C Matrix Decode QuadPoints")
_HARMLESS = re.compile(
    r"pikepdf:(pattern|shading|optional-content|font-type3|role-conflict .* as (Form)?XObject)|\S+ pattern colour "
)
"""Findings about the use of what is swapped, or a form's second use. The validator looks on past them."""


def save_settings(flavour: str) -> dict[str, Any]:
    return pdfa.resolve_save_kwargs(flavour, force_version="1.7", deterministic_id=True)


def problems(written: Path, flavour: str, plain_xmp: bytes) -> list[pdfa.Finding]:
    with pikepdf.open(written) as pdf:
        pdf.Root.Metadata.write(plain_xmp)
        return _check(pdf, flavour)


def faulty_pages(written: Path, flavour: str) -> dict[int, pdfa.Finding]:
    faulty: dict[int, pdfa.Finding] = {}
    with pikepdf.open(written) as pdf:
        for number, page in enumerate(pdf.pages, 1):
            drop(page.obj, ["/Annots"])
            with pikepdf.new() as single:
                single.pages.append(page)
                pdfa.prepare(single, flavour)
                if found := _check(single, flavour):
                    faulty[number] = found[0]
    return faulty


def _check(pdf: pikepdf.Pdf, flavour: str) -> list[pdfa.Finding]:
    drop(pdf.Root, ["/OCProperties"])
    refused: list[pdfa.Finding] = []
    for found in list(containers(pdf)):
        if isinstance(found, Array):
            _swap_colour_space(found)
            continue
        _swap_entries(found)
        if isinstance(resources := found.get(Name.Resources), Dictionary):
            refused += _swap_resources(pdf, resources)
    report = pdfa.check(pdf, flavour, **save_settings(flavour))
    return refused + [each for each in report.findings if not _HARMLESS.match(f"{each.rule} {each.message}")]


def _swap_entries(found: Object) -> None:
    drop(found, ["/OC"])
    _make_direct(found)
    if found.get(NamePath.FontDescriptor.FontFile3.Subtype) in (Name.Type1C, Name.CIDFontType0C):
        with suppress(Exception):  # A program that cannot be read is the validator's to refuse.
            restate(found)
    if found.get(NamePath.A.S) == Name.GoToR:
        del found.A
    if isinstance(found, Stream) and found.get(Name.Filter) == Name.JPXDecode and _is_baseline(found):
        drop(found, ["/SMaskInData"])
        found.write(b"", filter=Name.DCTDecode)
        found.BitsPerComponent = 8


def _make_direct(dictionary: Object) -> None:
    """Any value may be an indirect object, but the validator expects some in place."""
    for key, value in dictionary.items():
        if isinstance(value, String) and value.is_indirect:
            dictionary[key] = String(bytes(value))
        elif isinstance(value, Array) and value.is_indirect and key in _PLAIN_ARRAYS:
            dictionary[key] = Array(list(value))


def _swap_colour_space(space: Object) -> None:
    """For one with as many components. `colour.py` has seen to the space that it rests on."""
    family = space[0] if len(space) >= 4 else None
    inks = [str(ink) for ink in items(space[1])] if family == Name.DeviceN else []
    if family == Name.Separation or (len(inks) == 1 and inks[0] in _PROCESS_COLOURS):
        stand_in = [Name.CalGray, Dictionary(WhitePoint=[1, 1, 1])]
    elif len(inks) in (3, 4) and _PROCESS_COLOURS.issuperset(inks) and _is_cmyk_profile(space[2]):
        stand_in = list(space[2]) if len(inks) == 4 else [Name.CalRGB, Dictionary(WhitePoint=[1, 1, 1])]
    else:
        return
    space.clear()
    space.extend(stand_in)


def _is_cmyk_profile(space: Object) -> bool:
    return isinstance(space, Array) and space[0] == Name.ICCBased and space[1].get(Name.N) == 4


def _is_baseline(image: Object) -> bool:
    """One colour description, of a kind that ISO 19005-2 (6.2.8.3) allows, and one depth for 1, 3 or 4 channels."""
    head = image.read_raw_bytes()[:1024].partition(b"jp2c")[0]
    header, colours = head.partition(b"ihdr")[2], head.split(b"colr")[1:]
    if len(header) < 11 or len(colours) != 1 or len(colours[0]) < 7 or Name.ColorSpace not in image:
        return False
    channels, depth = struct.unpack_from(">HB", header, 8)
    method, space = struct.unpack_from(">B2xI", colours[0])
    return channels in (1, 3, 4) and depth & 0x7F < 38 and (method == 2 or (method == 1 and space in (12, 16, 17, 18)))


def _swap_resources(pdf: pikepdf.Pdf, resources: Object) -> list[pdfa.Finding]:
    refused: list[pdfa.Finding] = []
    forms: list[Object] = []
    shadings = [shading for _, shading in entries(resources.get(Name.Shading))]
    for _, pattern in entries(resources.get(Name.Pattern)):
        if isinstance(pattern, Stream):
            forms.append(_form(pdf, pattern.read_bytes(), pattern.get(Name.Resources)))
        else:
            shadings.append(pattern.Shading)
    for _, font in entries(resources.get(Name.Font)):
        if font.get(Name.Subtype) == Name.Type3 and Name.CharProcs in font:
            if not _widths_agree(font):
                refused.append(pdfa.Finding("ISO_19005_2:6.2.11.5-1", "", "a Type 3 font misstates its widths"))
            forms.append(_glyphs_as_form(pdf, font))
            drop(font, ["/CharProcs", "/Resources", "/FontDescriptor"])
    spaces = dict(entries(resources.get(Name.ColorSpace)))
    for key, space in spaces.items():
        if space == Name.Pattern or items(space)[:1] == [Name.Pattern]:
            spaces[key] = Name.DeviceGray
    resources.ColorSpace = Dictionary(spaces | {f"/Shading.{n}": each.ColorSpace for n, each in enumerate(shadings)})
    swapped = {f"/Swapped.{number}": form for number, form in enumerate(forms)}
    resources.XObject = Dictionary(dict(entries(resources.get(Name.XObject))) | swapped)
    drop(resources, ["/Pattern", "/Shading"])
    if Name.Properties in resources:
        resources.Properties = Dictionary()
    return refused


def _glyphs_as_form(pdf: pikepdf.Pdf, font: Object) -> Object:
    """All that a Type 3 font draws, without the operators that state each glyph's width."""
    procedures = (procedure.read_bytes() for _, procedure in entries(font.CharProcs))
    drawings = (re.sub(rb"(?s)^.*?\sd[01]\b", b"", procedure, count=1) for procedure in procedures)
    return _form(pdf, b"".join(b"q %b\nQ " % drawing for drawing in drawings), font.get(Name.Resources))


def _form(pdf: pikepdf.Pdf, content: bytes, resources: Object | None) -> Object:
    resources = Dictionary() if resources is None else resources
    return pdf.make_stream(content, Type=Name.XObject, Subtype=Name.Form, BBox=[0, 0, 1, 1], Resources=resources)


def _widths_agree(font: Object) -> bool:
    stated = dict(enumerate(items(font.get(Name.Widths)), int(font.get(Name.FirstChar, 0))))
    code = 0
    for entry in items(font.get(NamePath.Encoding.Differences)):
        if not isinstance(entry, Name):
            code = int(entry)
            continue
        if entry in font.CharProcs:
            drawn = re.match(rb"\s*([-+]?\d*\.?\d+)", font.CharProcs[entry].read_bytes())
            if not drawn or abs(float(drawn[1]) - float(stated.get(code, 0))) > 1:
                return False
        code += 1
    return True
