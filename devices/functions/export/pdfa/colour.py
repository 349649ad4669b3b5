# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Repairs the output intent and colour spaces (6.2.3, 6.2.4). Device colours get a profile, and none is converted."""

from functools import cache, cached_property
from itertools import count

import pikepdf
import pymupdf
from pikepdf import Array, Dictionary, Name, Object, Stream, pdfa
from pymupdf import mupdf

from ....formats.pdf.objects import at, data_of, dictionary, entries, items, linked, name_of, names, number
from .bridge import as_rgb
from .editor import Editor, UnrepairableError
from .limits import repair_utf8, utf8_name
from .resources import Resources

_DEVICE_SPACES = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}
DEVICE_NAMES = names("DeviceGray DeviceRGB DeviceCMYK")
_CHANNELS = {b"GRAY": 1, b"RGB ": 3, b"Lab ": 3, b"CMYK": 4}
_OUTPUT_CLASSES = (b"prtr", b"mntr")
_INPUT_CLASSES = (*_OUTPUT_CLASSES, b"scnr", b"spac")
_PROCESS_COLOURS = names("Cyan Magenta Yellow Black None")
_BASE = {"/Indexed": 1, "/Pattern": 1, "/Separation": 2, "/DeviceN": 2}
"""The position of the underlying colour space in the array of each family."""
_MAX_COLOURANTS, _MAX_DEPTH = 32, 8


class ColourRepair:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self.device = _repair_output_intents(editor)
        """The colour space of the output intent. A file that uses no device's colours can do without one."""
        self._needs_profile = DEVICE_NAMES - {self.device, "/DeviceGray"} if self.device else DEVICE_NAMES
        self._spots: dict[str, list[Object]] = {}
        """The different definitions that were found for each spot colour."""
        self._checked_profiles: dict[tuple[int, int], int] = {}
        self.has_cmyk_profile = False

    def use_device(self, space: str, resources: Resources) -> None:
        """Adds a default colour space that defines a device colour which drawing instructions select."""
        if resources.find("/ColorSpace", _default_space_name(space)) is None and space in self._needs_profile:
            resources.add("/ColorSpace", _default_space_name(space), self._with_profile(space))
        self.repair(resources.own("/ColorSpace"), _default_space_name(space), None)

    def repair(self, holder: Object, key: str | int, resources: Resources | None, depth: int = 0) -> None:
        """Repairs the colour space `holder[key]`. The default spaces of `resources` apply to it."""
        space = holder[key] if isinstance(key, int) else holder.get(key)
        parts = items(space) or [space]
        family = name_of(parts[0])
        if depth > _MAX_DEPTH:
            raise UnrepairableError("a colour space that is defined by itself")
        if family in self._needs_profile:
            if resources and resources.find("/ColorSpace", _default_space_name(family)) is not None:
                self.use_device(family, resources)
            else:
                self._editor.set(holder, key, self._with_profile(family))
        elif not isinstance(space, Array):
            return
        elif family == "/ICCBased" and len(parts) > 1:
            channels = int(number(at(parts[1], "/N")))
            self.has_cmyk_profile |= channels == 4
            if self._channels(space[1]) != channels:
                self._editor.set(holder, key, _DEVICE_SPACES.get(channels, Name.DeviceRGB))  # As viewers show it.
                self.repair(holder, key, None, depth + 1)
        elif family in _BASE and len(parts) > _BASE[family]:
            self.repair(space, _BASE[family], resources, depth + 1)
            if family == "/Separation" and len(parts) > 3:
                self._repair_spot(space)
            elif family == "/DeviceN" and len(parts) > 3:
                self._repair_colourants(space, resources, depth)

    def _channels(self, profile: Object) -> int:
        if not isinstance(profile, Stream):
            return -1
        if profile.objgen not in self._checked_profiles:
            self._checked_profiles[profile.objgen] = _channels(data_of(profile), _INPUT_CLASSES) or -1
        return self._checked_profiles[profile.objgen]

    def _with_profile(self, space: str) -> Object:
        self.has_cmyk_profile |= space == "/DeviceCMYK"
        if space == "/DeviceGray":
            return Array([Name.CalGray, Dictionary(WhitePoint=[0.9505, 1, 1.089], Gamma=2.2)])
        return self._cmyk if space == "/DeviceCMYK" else self._rgb

    @cached_property
    def _rgb(self) -> Object:
        return self._editor.pdf.make_indirect(Array([Name.ICCBased, self._editor.pdf.make_stream(_srgb(), N=3)]))

    @cached_property
    def _cmyk(self) -> Object:
        return self._editor.pdf.make_indirect(Array([Name.ICCBased, self._editor.pdf.make_stream(_cmyk(), N=4)]))

    def _repair_spot(self, space: Object) -> None:
        """Renames a second definition of a spot colour, since one name must mean one colour."""
        repair_utf8(self._editor, space, 1)
        ink = name_of(space[1])
        for candidate in (ink if attempt == 1 else f"{ink[:100]} {attempt}" for attempt in count(1)):
            first = self._spots.setdefault(candidate, [space[2], space[3]])
            if first == [space[2], space[3]]:
                if candidate != ink:
                    self._editor.set(space, 1, Name(candidate))
                return
            if ink == "/None":  # It paints nothing, whatever its definition says.
                self._editor.set(space, 2, first[0])
                self._editor.set(space, 3, first[1])
                return

    def _repair_colourants(self, space: Object, resources: Resources | None, depth: int) -> None:
        # Each spot colour in a mixture must also be defined alone.
        if len(items(space[1])) > _MAX_COLOURANTS:
            raise UnrepairableError(f"a colour that is mixed from more than {_MAX_COLOURANTS} inks")
        attributes = dictionary(space[4]) if len(space) > 4 else Dictionary()
        colourants = Dictionary({utf8_name(ink): spot for ink, spot in entries(attributes.get("/Colorants"))})
        known = _PROCESS_COLOURS | set(map(name_of, items(at(attributes, "/Process", "/Components"))))
        for position in range(len(items(space[1]))):
            repair_utf8(self._editor, space[1], position)
            if (ink := name_of(space[1][position])) and ink not in known and ink not in colourants:
                colourants[ink] = self._separation_for(space, position)
        for ink, _ in entries(colourants):
            self.repair(colourants, ink, resources, depth + 1)
        self.repair(dictionary(attributes.get("/Process")), "/ColorSpace", resources, depth + 1)
        if colourants != attributes.get("/Colorants", Dictionary()):
            self._editor.set(attributes, "/Colorants", colourants)
            if len(space) == 4:
                space.append(attributes)
            space[4] = attributes

    def _separation_for(self, mixture: Object, position: int) -> Object:
        ink = mixture[1][position]
        if known := self._spots.get(name_of(ink)):
            return Array([Name.Separation, ink, *known])
        if not (full := as_rgb(self._editor.pdf, mixture, [0] * position + [1])):
            raise UnrepairableError("a damaged colour space")
        tint = Dictionary(FunctionType=2, Domain=[0, 1], C0=[1, 1, 1], C1=full, N=1)
        return Array([Name.Separation, ink, Name.DeviceRGB, tint])


def _default_space_name(device_space: str) -> str:
    return device_space.replace("/Device", "/Default")


def add_output_intent(editor: Editor) -> None:
    """Names sRGB as the device that the file was made for, unless it names one itself."""
    if not _output_intents(editor):
        profile = editor.pdf.make_stream(_srgb(), N=3)
        _set_output_intent(editor, Dictionary(OutputConditionIdentifier="sRGB", DestOutputProfile=profile))


def _output_intents(editor: Editor) -> list[Object]:
    """Returns the output intents whose profile PDF/A allows."""
    intents = linked(items(editor.pdf.Root.get("/OutputIntents")))
    return [each for each in intents if _is_output_profile(each.get("/DestOutputProfile"))]


def _is_output_profile(profile: Object | None) -> bool:
    data = data_of(profile)
    return data[16:20] != b"Lab " and 0 < _channels(data, _OUTPUT_CLASSES) == at(profile, "/N")


def _repair_output_intents(editor: Editor) -> str:
    """Makes all output intents share one profile. Returns the colour space of that device, if there is one."""
    if not (stated := items(editor.pdf.Root.get("/OutputIntents"))):
        return ""
    add_output_intent(editor)
    first, *_ = intents = _output_intents(editor)
    profiles = {dictionary(at(each, "/DestOutputProfile")).objgen for each in stated} - {(0, 0)}
    has_reference = any(at(each, "/DestOutputProfileRef") is not None for each in stated)
    if len(profiles) > 1 or has_reference or not any(each.get("/S") == Name.GTS_PDFA1 for each in intents):
        _set_output_intent(editor, first)
    return str(_DEVICE_SPACES[int(first.DestOutputProfile.N)])


def _set_output_intent(editor: Editor, like: Object) -> None:
    intent = Dictionary(Type=Name.OutputIntent, S=Name.GTS_PDFA1, DestOutputProfile=like.DestOutputProfile)
    intent.OutputConditionIdentifier = like.get("/OutputConditionIdentifier", "Custom")
    editor.set(editor.pdf.Root, "/OutputIntents", Array([intent]))


def _channels(profile: bytes, classes: tuple[bytes, ...]) -> int:
    """Returns the number of channels of an ICC profile, or 0 if PDF/A does not allow the profile."""
    is_allowed = profile[36:40] == b"acsp" and profile[8] < 5 and profile[12:16] in classes
    return _CHANNELS.get(profile[16:20], 0) if is_allowed else 0


@cache
def _srgb() -> bytes:
    with pikepdf.new() as holder:
        pdfa.prepare(holder, "2b")
        return holder.Root.OutputIntents[0].DestOutputProfile.read_bytes()


@cache
def _cmyk() -> bytes:
    """Returns MuPDF's CMYK profile, with which pages are also rendered."""
    with pymupdf.open() as holder:
        space = mupdf.FzColorspace(mupdf.FzColorspace.Fixed_CMYK)
        written = mupdf.pdf_add_colorspace(mupdf.pdf_specifics(holder.this), space)
        return holder.xref_stream(written.pdf_array_get(1).pdf_to_num()) or b""
