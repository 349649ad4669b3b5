"""Follows what the pages draw, repairs each resource that they use, and notes the text that they show in each font."""

from dataclasses import dataclass, field
from typing import Any

from pikepdf import Dictionary, Name, Object, Stream

from ....formats.pdf.objects import at, dictionary, entries, indirect, items, name_of
from . import instructions
from .colour import DEVICE_NAMES, ColourRepair, add_output_intent
from .editor import Editor, UnrepairableError
from .fonts.usage import FontUse
from .graphics import INTENTS, is_transparent, repair_deep_mask, repair_graphics_state, repair_image
from .instructions import INLINE_IMAGE, SHOW_TEXT, instruction
from .resources import Resources

_FILL_SPACES = {"g": "/DeviceGray", "rg": "/DeviceRGB", "k": "/DeviceCMYK"}
_DEVICE_SPACES = _FILL_SPACES | {operator.upper(): space for operator, space in _FILL_SPACES.items()}
_RESOURCE_OPERATORS = frozenset(("Tf", "Do", "gs", "cs", "CS", "scn", "SCN", "sh", "ri", "BDC", "DP", INLINE_IMAGE))
_REPEATABLE = frozenset(("cs", "CS", "scn", "SCN", "sh"))
"""Operators whose resource needs no second look when they name it again."""
_INVISIBLE = 3
_MAX_DEPTH = 100


@dataclass
class _StreamState:
    """The state while one stream is read. The font and the text mode decide which glyphs are drawn."""

    font: FontUse
    is_visible: bool = True
    saved: list[tuple[FontUse, bool]] = field(default_factory=list[tuple[FontUse, bool]])
    repaired: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])


class ContentRepair:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._colours = ColourRepair(editor)
        self._fonts: dict[tuple[int, int], FontUse] = {}
        self._streams: dict[tuple[int, int], FontUse | UnrepairableError] = {}
        """For each stream that was visited, the text that it shows in the font of whatever draws it."""
        self._states: list[Object] = []
        self._depth = 0
        self._has_transparency = self._lacks_blending_space = False

    def repair_page(self, page: Object) -> None:
        self._lacks_blending_space |= at(page, "/Group", "/CS") is None
        self._repair_content(page, Resources(self._editor, page))

    def repair_appearance(self, form: Object, page: Object) -> None:
        self._repair_form(form, Resources(self._editor, page))

    def finish(self) -> list[FontUse]:
        """Applies the rules that depend on all pages, and returns the fonts that they use."""
        if self._has_transparency and self._lacks_blending_space and not self._colours.device:
            add_output_intent(self._editor)  # 6.2.10
        overprints = any(state.get("/OP") is True or state.get("/op") is True for state in self._states)
        if overprints and self._colours.has_cmyk_profile:
            for state in self._states:
                if state.get("/OPM"):
                    self._editor.set(state, "/OPM", 0)  # 6.2.4.2
        return list(self._fonts.values())

    def _repair_content(self, owner: Object, resources: Resources) -> FontUse:
        """Repairs a page or stream. Returns the text that it shows before it selects a font."""
        self._colours.repair(dictionary(owner.get("/Group")), "/CS", resources)
        content = instructions.read_instructions(owner, resources)
        state = _StreamState(inherited := FontUse(Dictionary()))
        colours = set[str]()
        for position, (item, operator) in enumerate(zip(content.items, content.operators, strict=True)):
            if operator in SHOW_TEXT:
                strings, code_length = instructions.shown_strings(item), 2 if state.font.has_two_byte_codes else 1
                if instructions.has_faulty_string(strings, code_length):
                    content.items[position], content.changed = instructions.repair_strings(item, code_length), True
                    strings = instructions.shown_strings(content.items[position])
                (state.font.visible if state.is_visible else state.font.invisible).update(strings)
            elif operator == "q":
                state.saved.append((state.font, state.is_visible))
            elif operator == "Q" and state.saved:
                state.font, state.is_visible = state.saved.pop()
            elif operator == "Tr":
                state.is_visible = list(item.operands) != [_INVISIBLE]
            elif operator in _DEVICE_SPACES:
                colours.add(_DEVICE_SPACES[operator])
            elif operator in _RESOURCE_OPERATORS and (
                replacement := self._repair_resource(operator, item, resources, state)
            ):
                content.items[position], content.changed = replacement, True
        if not self._colours.device and not isinstance(owner, Stream) and content.paints_in_initial_colour():
            colours.add("/DeviceGray")
        for space in sorted(colours):
            self._colours.use_device(space, resources)
        content.save(resources)
        return inherited

    def _repair_resource(self, operator: str, item: Any, resources: Resources, state: _StreamState) -> Any | None:
        """Repairs what an instruction names. Returns another instruction if this one must be replaced."""
        if operator == INLINE_IMAGE:
            space = item.iimage.obj.get("/ColorSpace")
            return self._repair_colour_space(name_of(items(space)[1] if len(items(space)) > 1 else space), resources)
        operands = item.operands
        name = name_of(operands[0 if operator == "Tf" else -1]) if operands else ""
        if operator in _REPEATABLE:
            if (operator, name) in state.repaired:
                return None
            state.repaired.add((operator, name))
        match operator:
            case "Tf":
                state.font = self._use_font(self._named_font(name, resources), resources)
            case "Do" if isinstance(xobject := resources.find("/XObject", name), Stream):
                if xobject.get("/Subtype") == Name.Image:
                    self._repair_image(xobject, resources)
                elif xobject.get("/Subtype") == Name.PS:
                    return instruction("n")  # Only a PostScript printer would draw it.
                else:
                    state.font.visible |= self._repair_form(xobject, resources).visible
            case "gs":
                self._repair_state(dictionary(resources.find("/ExtGState", name)), resources, state)
            case "cs" | "CS":
                self._repair_colour_space(name, resources)
            case "scn" | "SCN" if name:
                self._repair_pattern(dictionary(resources.find("/Pattern", name)), resources, state)
            case "sh":
                self._colours.repair(dictionary(resources.find("/Shading", name)), "/ColorSpace", resources)
            case "BDC" | "DP":
                resources.find("/Properties", name)
            case "ri" if name not in INTENTS:
                return instruction("ri", Name.RelativeColorimetric)
            case _:
                pass
        return None

    def _repair_colour_space(self, name: str, resources: Resources) -> None:
        if name in DEVICE_NAMES:
            self._colours.use_device(name, resources)
        elif resources.find("/ColorSpace", name) is not None:
            self._colours.repair(resources.own("/ColorSpace"), name, resources)

    def _repair_form(self, form: Object, outer: Resources) -> FontUse:
        self._editor.drop(form, ["/OPI", "/PS", "/Subtype2", "/Ref"])
        self._has_transparency |= "/Group" in form
        return self._repair_stream(form, Resources(self._editor, form, outer))

    def _repair_stream(self, stream: Object, resources: Resources) -> FontUse:
        """Visits each stream once, however often it is drawn."""
        if stream.objgen not in self._streams:
            self._streams[stream.objgen] = FontUse(Dictionary())  # In case it draws itself.
            self._depth += 1
            try:
                if self._depth > _MAX_DEPTH:
                    raise UnrepairableError(f"forms that are nested more than {_MAX_DEPTH} deep")
                self._streams[stream.objgen] = self._repair_content(stream, resources)
            except UnrepairableError as error:
                self._streams[stream.objgen] = error
            self._depth -= 1
        if isinstance(result := self._streams[stream.objgen], UnrepairableError):
            raise UnrepairableError(*result.args)
        return result

    def _repair_image(self, image: Object, resources: Resources) -> None:
        self._has_transparency |= "/SMask" in image or "/SMaskInData" in image
        if isinstance(mask := image.get("/Mask"), Stream) and mask.get("/BitsPerComponent") not in (None, 1):
            repair_deep_mask(self._editor, image, mask)
        for each in (image, image.get("/SMask"), image.get("/Mask")):
            if isinstance(each, Stream):
                repair_image(self._editor, each)
                self._colours.repair(each, "/ColorSpace", resources)

    def _repair_pattern(self, pattern: Object, resources: Resources, state: _StreamState) -> None:
        if isinstance(pattern, Stream):
            self._repair_stream(pattern, Resources(self._editor, pattern, resources))
        else:
            self._colours.repair(dictionary(pattern.get("/Shading")), "/ColorSpace", resources)
            self._repair_state(dictionary(pattern.get("/ExtGState")), resources, _StreamState(state.font))

    def _repair_state(self, parameters: Object, resources: Resources, state: _StreamState) -> None:
        repair_graphics_state(self._editor, parameters)
        self._has_transparency |= is_transparent(parameters)
        if not {"/OP", "/op", "/OPM"}.isdisjoint(parameters.keys()):
            self._states.append(parameters)
        if isinstance(mask := at(parameters, "/SMask", "/G"), Stream):
            self._repair_form(mask, resources)
        if (font := items(parameters.get("/Font"))) and isinstance(font[0], Dictionary):
            state.font = self._use_font(font[0], resources)

    def _named_font(self, name: str, resources: Resources) -> Object:
        font = resources.find("/Font", name)
        if not isinstance(font, Dictionary):  # Viewers show such text in a standard font.
            font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
            resources.add("/Font", name or "/Missing", font := self._editor.pdf.make_indirect(font))
        return font

    def _use_font(self, font: Object, outer: Resources) -> FontUse:
        font = indirect(self._editor.pdf, font)
        if font.objgen not in self._fonts:
            self._fonts[font.objgen] = FontUse(font)
            try:
                for _, glyph in entries(font.get("/CharProcs")):
                    if isinstance(glyph, Stream):
                        self._repair_stream(glyph, Resources(self._editor, font, outer))
            except UnrepairableError:
                del self._fonts[font.objgen]  # The next page that uses it must fail too.
                raise
        return self._fonts[font.objgen]
