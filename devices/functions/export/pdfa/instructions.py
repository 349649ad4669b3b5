"""Reads drawing instructions, and repairs those that break a rule by themselves (6.1.10, 6.1.13, 6.2.2)."""

import re
import warnings
from collections.abc import Container
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pikepdf
from pikepdf import Array, ContentStreamInstruction, Dictionary, Name, Object, Operator, Stream, String

from ....formats.pdf.objects import containers, contents, name_of, one_or_more
from .editor import UnrepairableError
from .graphics import DEPTHS, INTENTS
from .limits import FILTERS, has_odd_hex_string, repair_filters, within_limits
from .resources import Resources

INLINE_IMAGE = "INLINE IMAGE"
_STANDARD_OPERATORS = """
    w J j M d ri i gs q Q cm m l c v y h re S s f F f* B B* b b* n W W* BT ET Tc Tw Tz TL Tf Tr Ts Td TD Tm T* Tj TJ ' "
    d0 d1 CS cs SC SCN sc scn G g RG rg K k sh Do MP DP BMC BDC EMC BX EX
"""
SHOW_TEXT = frozenset(("Tj", "TJ", "'", '"'))
_OPERATORS = frozenset((*_STANDARD_OPERATORS.split(), INLINE_IMAGE))
_PAINTERS = {"fill": ("f", "F", "f*", "B", "B*", "b", "b*", *SHOW_TEXT), "stroke": ("S", "s", "B", "B*", "b", "b*")}
_MAX_NESTING, _MAX_STRING_LENGTH = 28, 32_766
_MISTYPED_NUMBER = re.compile(r"([-+]*)(\d+\.?\d*|\.\d+)?[-+.\deE]*")
_SUSPECT_VALUE = re.compile(rb"[\s\[)>+-]\d{10,}(?:[\s\](</]|>>)|\d{39}\.|\.0{37}|/[^\s/<>\[\]()]{128}")


@dataclass
class Instructions:
    """The content of a page, or of another stream that draws."""

    owner: Object
    items: list[Any]
    operators: list[str]
    changed: bool = False

    def replace(self, items: list[Any]) -> None:
        self.items, self.operators, self.changed = items, list(map(_operator, items)), True

    def paints_in_initial_colour(self) -> bool:
        """Returns whether anything is painted before a colour is set, which is then black in DeviceGray."""
        chosen, saved = frozenset[str](), list[frozenset[str]]()
        for operator in self.operators:
            if operator == "q":
                saved.append(chosen)
            elif operator == "Q" and saved:
                chosen = saved.pop()
            elif operator.lower() in ("g", "rg", "k", "cs"):
                chosen |= {"fill" if operator.islower() else "stroke"}
            elif any(operator in painters and kind not in chosen for kind, painters in _PAINTERS.items()):
                return True
        return False

    def save(self, resources: Resources) -> None:
        if not self.changed:
            return
        data = pikepdf.unparse_content_stream(self.items)
        if isinstance(self.owner, Stream):
            self.owner.write(data)
        else:
            self.owner.Contents = resources.editor.pdf.make_stream(data)
        resources.editor.changed = resources.editor.text_changed = True


def instruction(operator: str, *operands: object) -> Any:
    return ContentStreamInstruction(list(operands), Operator(operator))  # pyright: ignore[reportArgumentType, reportCallIssue]


def read_instructions(owner: Object, resources: Resources) -> Instructions:
    """Returns the instructions of a page or a stream, in a form that PDF/A allows."""
    try:
        parts = [owner] if isinstance(owner, Stream) else contents(owner)
        data = b"".join(b"\n" + part.read_bytes() for part in parts)
        with warnings.catch_warnings(action="ignore"), pikepdf.new() as scratch:
            items = pikepdf.parse_content_stream(scratch.make_stream(data))
            is_malformed = bool(scratch.get_warnings())
    except (pikepdf.PdfError, TypeError):
        raise UnrepairableError("damaged drawing instructions") from None
    content = Instructions(owner, items, list(map(_operator, items)))
    content.changed = is_malformed or _has_odd_hex_string(content, data)
    if not _OPERATORS.issuperset(content.operators):
        content.replace(_without_unknown_operators(content))
    if INLINE_IMAGE in content.operators:
        _move_forbidden_images(content, resources)
    if _SUSPECT_VALUE.search(data):
        _repair_values(content, _OPERATORS - {INLINE_IMAGE})
    elif len(data) > _MAX_STRING_LENGTH:
        _repair_values(content, ("BDC",))
    if content.operators.count("q") > _MAX_NESTING:
        _repair_nesting(content, resources)
    return content


def shown_strings(item: Any) -> list[bytes]:
    """Returns the strings of an instruction that shows text."""
    return [bytes(part) for operand in item.operands[-1:] for part in one_or_more(operand) if isinstance(part, String)]


def has_faulty_string(strings: list[bytes], code_length: int) -> bool:
    return any(len(each) > _MAX_STRING_LENGTH or len(each) % code_length for each in strings)


def repair_strings(item: Any, code_length: int) -> Any:
    """Splits strings that are too long, and completes half a code to 0, the missing character that it shows."""
    pieces: list[object] = []
    for part in one_or_more(item.operands[-1]):
        if isinstance(part, String):
            text = bytes(part)
            if len(text) % code_length:
                text = text[:-1] + bytes(code_length)
            pieces += [text[start : start + _MAX_STRING_LENGTH] for start in range(0, len(text), _MAX_STRING_LENGTH)]
        else:
            pieces.append(part)
    if _operator(item) in ("Tj", "TJ"):
        return instruction("TJ", Array(pieces))
    return instruction(_operator(item), *item.operands[:-1], pieces[0] if pieces else b"")


def _has_odd_hex_string(content: Instructions, data: bytes) -> bool:
    if not has_odd_hex_string(data):
        return False
    for item, operator in zip(content.items, content.operators, strict=True):
        if operator == INLINE_IMAGE and has_odd_hex_string(pixels := item.iimage.read_raw_bytes()):
            data = data.replace(pixels, b"", 1)  # Pixels may look like anything.
    return has_odd_hex_string(data)


def _operator(item: Any) -> str:
    return item.operator.unparse().decode("latin-1")


def _without_unknown_operators(content: Instructions) -> list[Any]:
    """Skips unknown operators, and reads a mistyped number such as `--1` as far as it is valid, as viewers do."""
    kept: list[Any] = []
    carried: list[object] = []
    for item, operator in zip(content.items, content.operators, strict=True):
        if operator in _OPERATORS:
            takes_carried = carried and operator != INLINE_IMAGE
            kept.append(instruction(operator, *carried, *item.operands) if takes_carried else item)
            carried = []
        elif mistyped := _MISTYPED_NUMBER.fullmatch(operator):
            carried += [*item.operands, Decimal(mistyped[1][:1] + (mistyped[2] or "0"))]
        else:
            carried = []
    return kept


def _move_forbidden_images(content: Instructions, resources: Resources) -> None:
    """Turns each inline image that breaks a rule into an XObject, which is then repaired like any other."""
    for position, operator in enumerate(content.operators):
        if operator != INLINE_IMAGE:
            continue
        inline = content.items[position].iimage
        image = inline.obj
        if (
            {name_of(each) for each in one_or_more(image.get("/Filter"))} <= FILTERS - {"/JBIG2Decode", "/JPXDecode"}
            and image.get("/Interpolate") is not True
            and name_of(image.get("/Intent", Name.Perceptual)) in INTENTS
            and image.get("/BitsPerComponent") in DEPTHS
        ):
            continue
        xobject = resources.editor.pdf.make_stream(inline.read_raw_bytes(), image)
        xobject.Type, xobject.Subtype = Name.XObject, Name.Image
        if (space := resources.find("/ColorSpace", name_of(image.get("/ColorSpace")))) is not None:
            xobject.ColorSpace = space
        repair_filters(resources.editor, xobject)
        content.items[position] = instruction("Do", Name(resources.add_xobject(xobject)))
        content.operators[position], content.changed = "Do", True


def _repair_values(content: Instructions, operators: Container[str]) -> None:
    """Brings operands within the limits. It checks only these operators, since checking all of them is slow."""
    for position, (item, operator) in enumerate(zip(content.items, content.operators, strict=True)):
        if operator not in operators:
            continue
        operands, changed = Array(item.operands), False
        for container in containers(operands):
            for key, value in list(container.items() if isinstance(container, Dictionary) else enumerate(container)):
                is_shown = operator in SHOW_TEXT and isinstance(value, String)  # `repair_strings` keeps all of it.
                if not is_shown and (allowed := within_limits(value)) is not None:
                    container[key], changed = allowed, True
        if changed:
            content.items[position], content.changed = instruction(operator, *operands), True


def _repair_nesting(content: Instructions, resources: Resources) -> None:
    """Moves blocks that are nested more than 28 graphics states deep into forms, where the count starts again."""
    ends: dict[int, int] = {}
    open_blocks: list[int] = []
    deepest = 0
    for position, operator in enumerate(content.operators):
        if operator == "q":
            open_blocks.append(position)
            deepest = max(deepest, len(open_blocks))
        elif operator == "Q" and open_blocks:
            ends[open_blocks.pop()] = position
    if deepest <= _MAX_NESTING:
        return
    kept: list[Any] = []
    position = depth = 0
    while position < len(content.items):
        operator = content.operators[position]
        if operator == "q" and position not in ends:
            pass  # A state that is never restored need not be saved.
        elif operator == "q" and depth == _MAX_NESTING:
            kept.append(_as_form(content, slice(position + 1, ends[position]), resources))
            position = ends[position]
        else:
            kept.append(content.items[position])
            depth = max(0, depth + (operator == "q") - (operator == "Q"))
        position += 1
    content.replace(kept)


def _as_form(content: Instructions, block: slice, resources: Resources) -> Any:
    for item, operator in zip(content.items[block], content.operators[block], strict=True):
        if operator in ("scn", "SCN") and any(isinstance(operand, Name) for operand in item.operands):
            # A pattern is placed relative to the form that uses it, so it would move.
            raise UnrepairableError(f"a pattern within more than {_MAX_NESTING} nested graphics states")
    form = resources.editor.pdf.make_stream(pikepdf.unparse_content_stream(content.items[block]))
    form.Type, form.Subtype, form.BBox = Name.XObject, Name.Form, Array([-1_000_000, -1_000_000, 1_000_000, 1_000_000])
    return instruction("Do", Name(resources.add_xobject(form)))
