# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Says what CMYK means, which a file with an sRGB output intent must. No colour is converted."""

import re
from functools import cache, cached_property

import pikepdf
import pymupdf
from pikepdf import Array, Dictionary, Name, NamePath, Object, Stream
from pymupdf import mupdf

from ..written import contents
from .objects import entries, items

_CMYK = re.compile(rb"[kK]\b(?:(?<=[\d.]\s.)|(?<=CMYK))")
_BASE = {"/Indexed": 1, "/Pattern": 1, "/Separation": 2, "/DeviceN": 2}
"""Where in each family's array the space stands that it rests on."""


class Colours:
    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._spots: dict[bytes, Object] = {}

    @cached_property
    def cmyk(self) -> Object:
        """The press that the file was made for, if it names one."""
        intents = (intent.get(Name.DestOutputProfile) for intent in items(self._pdf.Root.get(Name.OutputIntents)))
        own = next((each.read_bytes() for each in intents if isinstance(each, Stream) and each.get(Name.N) == 4), None)
        return self._pdf.make_indirect(Array([Name.ICCBased, self._pdf.make_stream(own or _usual_cmyk(), N=4)]))

    def mend(self, found: Object) -> None:
        if isinstance(found, Array):
            self._mend_family(found)
            return
        for key in (Name.ColorSpace, Name.CS):
            if found.get(key) == Name.DeviceCMYK:
                found[key] = self.cmyk
        if found.get(Name.OPM) == 1:
            found.OPM = 0  # PDF/A forbids mode 1 with a CMYK profile.
        if _paints_cmyk(found):
            resources = found.Resources = found.get(Name.Resources, Dictionary())
            spaces = dict(entries(resources.get(Name.ColorSpace)))
            resources.ColorSpace = Dictionary({"/DefaultCMYK": self.cmyk} | spaces)

    def _mend_family(self, space: Object) -> None:
        family = str(space[0]) if len(space) and isinstance(space[0], Name) else ""
        base = _BASE.get(family)
        if base and base < len(space) and space[base] == Name.DeviceCMYK:
            space[base] = self.cmyk
        if family == "/Separation" and len(space) == 4:
            # A spot colour must mean one thing throughout, even in merged files.
            first = self._spots.setdefault(space[1].unparse(), space)
            space[2], space[3] = first[2], first[3]


def _paints_cmyk(found: Object) -> bool:
    """The profile is large, so only the pages and forms that need it get it."""
    is_form = isinstance(found, Stream) and Name.BBox in found
    if not is_form and found.get(Name.Type) != Name.Page:
        return False
    if any(space == Name.DeviceCMYK for _, space in entries(found.get(NamePath.Resources.ColorSpace))):
        return True
    return any(_CMYK.search(stream.read_bytes()) for stream in ([found] if is_form else contents(found)))


@cache
def _usual_cmyk() -> bytes:
    """MuPDF's, by which pages are rendered too."""
    with pymupdf.open() as holder:
        space = mupdf.FzColorspace(mupdf.FzColorspace.Fixed_CMYK)
        written = mupdf.pdf_add_colorspace(mupdf.pdf_specifics(holder.this), space)
        return holder.xref_stream(written.pdf_array_get(1).pdf_to_num()) or b""
