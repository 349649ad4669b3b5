"""Lists what was filled into a dynamic XFA form, whose layout only Adobe's viewers can show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ....model import xml
from ....model.failure import Fault
from ...formats.xml_elements import local_name

_DATA = "{http://www.xfa.org/schema/xfa-data/1.0/}"
_HTML = "{http://www.w3.org/1999/xhtml}"
_LINE_BREAKERS = {f"{_HTML}{name}" for name in ("p", "br", "li", "div")}


@dataclass
class _FormField:
    """What the form's template says about a value."""

    caption: str = ""
    labels: dict[str, str] = field(default_factory=dict[str, str])
    """What a list or a group of radio buttons shows for each code that it stores."""
    is_password: bool = False
    is_picture: bool = False


def form_data_lines(form: bytes, name: str) -> list[str]:
    """Returns the data as indented lines. A value has the caption of its field, or else the name of its element."""
    try:
        root = xml.parse(form, f"The XFA form in '{name}'")
    except Fault:
        return form.decode(errors="replace").splitlines()  # A person can still read the data in malformed XML.
    fields = _fields_by_name(root)
    lines = [line for record in root.iterfind(f".//{_DATA}data/{{*}}*") for line in _element_lines(record, fields)]
    # A field that is bound to no data has its value in the form's saved state.
    for unbound in root.iterfind("{*}form//{*}field/{*}value[@override]/.."):
        if _text(value := unbound.findall("{*}value")[0]):
            lines += _value_lines(unbound.get("name", ""), _text(value), fields)
    return lines


def _element_lines(element: xml.Element, fields: dict[str, _FormField]) -> list[str]:
    """Returns the lines for an element and its children. An element with nothing filled in has none."""
    children = [each for each in element.iterfind("{*}*") if not str(each.tag).startswith(_HTML)]
    inner = [
        line
        for key, value in element.items()
        if not key.startswith("{") and value.strip()
        for line in _value_lines(key, value, fields)
    ]
    inner += [line for child in children for line in _element_lines(child, fields)]
    own_texts = filter(None, [element.text, *(each.tail for each in element)])
    text = " ".join(own_texts).strip() if children else _text(element)
    if not text and not inner:
        return []
    is_picture = element.get(f"{_DATA}contentType", "").startswith("image/")
    return _value_lines(local_name(element), text, fields, is_picture) + [f"  {line}" for line in inner]


def _value_lines(name: str, text: str, fields: dict[str, _FormField], is_picture: bool = False) -> list[str]:
    known = fields.get(name, _FormField())
    if not text:
        return [known.caption or name]
    if is_picture or known.is_picture:
        text = "(a picture, which is kept in the form's XML)"
    elif known.is_password:
        text = "*" * len(text)
    elif known.labels.get(text, text) != text:
        text = f"{known.labels[text]} ({text})"
    first, *others = text.splitlines()
    return [f"{known.caption or name}: {first}", *(f"  {line}" for line in others)]


def _text(element: xml.Element) -> str:
    """Returns an element's text. Formatted text is XHTML, and gets a line for each paragraph."""
    text = "".join(_text_pieces(element)).strip()
    return re.sub(r"\s*\n\s*", "\n", text) if len(element) else text


def _text_pieces(element: xml.Element) -> Iterator[str]:
    edge = "\n" if element.tag in _LINE_BREAKERS else ""
    yield edge + (element.text or "")
    for child in element:
        if isinstance(child.tag, str):  # This skips comments.
            yield from _text_pieces(child)
        yield child.tail or ""
    yield edge


def _fields_by_name(root: xml.Element) -> dict[str, _FormField]:
    """Returns the fields by the name of their data. Fields that share a name but differ give no caption or labels."""
    fields: dict[str, _FormField] = {}
    for template in root.iterfind("{*}template"):
        for element in template.iter("{*}field", "{*}exclGroup"):
            reference = next((bind.get("ref") for bind in element.iterfind("{*}bind[@ref]")), None)
            name = re.sub(r".*\.|\[.*?\]", "", reference) if reference else element.get("name", "")
            found = _FormField(
                _caption(element),
                _labels(element),
                is_password=element.find("{*}ui/{*}passwordEdit") is not None,
                is_picture=element.find("{*}ui/{*}imageEdit") is not None,
            )
            other = fields.get(name, found)
            fields[name] = found if other == found else _FormField(is_password=other.is_password or found.is_password)
    return fields


def _caption(element: xml.Element) -> str:
    words = (word for part in element.iterfind("{*}caption/{*}value") for word in _text(part).split())
    return " ".join(words).rstrip(":")


def _labels(element: xml.Element) -> dict[str, str]:
    if buttons := element.findall("{*}field"):
        return {each.findtext("{*}items/{*}*", ""): _caption(each) for each in buttons if _caption(each)}
    columns = sorted(element.iterfind("{*}items"), key=lambda column: column.get("save") != "1")
    if len(columns) != 2:
        return {}
    codes, labels = ([_text(item) for item in column.iterfind("{*}*")] for column in columns)
    return dict(zip(codes, labels, strict=False))
