"""Reads `<Command>` and `<Commands>`, checked against the published schema."""

import binascii
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from threading import get_ident

from lxml import etree

from ...model.command import Command, Input
from ...model.failure import Fault, suggest
from ...model.limits import Limits
from ...model.xml import Element
from ...storage.store import Store
from ..jobs.result_xml import NAMESPACE
from ..web.large_xml import parsed
from ..web.texts import TEXT_BYTES, check_parameter_count, check_text_size

XSD = files("oakgall.proto").joinpath("command.xsd").read_bytes()
_CHUNK = 1 << 20
_MOST_NAMESPACES = 100
_FEW = 100
_HAS_MANY_ELEMENTS = etree.XPath(f"boolean(descendant::*[{_FEW}])")
_PARTS = {
    "Commands": ["Command"],
    "Command": ["Params"],
    "Params": ["ParamGroup"],
    "ParamGroup": ["Param", "Content", "File"],
}
"""The children of each element that can be validated on their own."""


def parse_commands(
    data: bytes, parts: Mapping[str, Input], store: Store, limits: Limits, charset: str = ""
) -> tuple[etree.QName, list[Command]]:
    """The name of the root, which the answer mirrors, and the commands."""
    with parsed(data, "The command", charset) as root:
        return etree.QName(root), read_commands(root, parts, store, limits)


def read_commands(root: Element, parts: Mapping[str, Input], store: Store, limits: Limits) -> list[Command]:
    """`parts` are the other parts of the request, by name. Each must be used, so that no file is silently left out."""
    may_be_too_deep = limits.command_depth < _FEW or _HAS_MANY_ELEMENTS(root)
    if may_be_too_deep and root.xpath("boolean(." + "/*" * limits.command_depth + ")"):
        limits.enforce("command_depth", limits.command_depth + 1, "The command's nesting")
    name = etree.QName(root)
    if name.localname not in ("Command", "Commands") or name.namespace not in (None, NAMESPACE):
        remedy = f"Send <Command> or <Commands>, with no namespace or in {NAMESPACE}."
        raise Fault("bad-command", f"The root element is <{root.tag}>.", remedy)
    _validate(root, name.namespace or "")
    reader = _Reader(parts, store)
    elements = [root] if _name(root) == "Command" else root.iterchildren("*")
    commands = [reader.command(each) for each in elements]
    if reader.unused:
        part = min(reader.unused)
        raise Fault("bad-command", f"No <File> refers to the part '{part}'.", f'Add <File part="{part}"/>.')
    return commands


def _validate(element: Element, namespace: str) -> None:
    """A large element's parts go first, one by one, so that the first error ends the work.

    The validator would otherwise collect all errors, and for each one it counts the elements that come before it.
    """
    _check_namespaces(element)
    if _name(element) in _PARTS and _HAS_MANY_ELEMENTS(element):
        for part in element.iterchildren(*(f"{{{namespace}}}{name}" for name in _PARTS[_name(element)])):
            _validate(part, namespace)
    schema = _schema(bool(namespace), get_ident())
    if schema.validate(element):
        return
    error = schema.error_log[0]
    message = re.sub(r"'[^']{100,}'", "The text", error.message)
    if message.startswith(f"Element '{{{NAMESPACE}}}") and namespace:  # Else the namespace may be the mistake.
        message = message.replace(f"{{{NAMESPACE}}}", "")
    raise Fault("bad-command", f"Line {error.line}: {message}", "See the schema at /v1/command.xsd.")


def _check_namespaces(element: Element) -> None:
    """The namespaces in scope are copied for each part that is validated, and into each `<Content>` that is stored."""
    namespaces = element.nsmap
    if len(namespaces) > _MOST_NAMESPACES or len(str(namespaces)) > 100 * _MOST_NAMESPACES:
        message = f"Line {element.sourceline}: the command declares too many namespaces, or too long ones."
        raise Fault("limit-exceeded", message, "Declare them on the content that uses them.")


@cache
def _schema(namespaced: bool, _thread: int) -> etree.XMLSchema:
    """One for each thread, since a schema keeps one log of errors. It also allows a command's parts as the root."""
    text = XSD if namespaced else re.sub(rb'(xmlns|targetNamespace)="%s"' % NAMESPACE.encode(), b"", XSD)
    schema = etree.fromstring(text)
    for name in {name for parts in _PARTS.values() for name in parts} - {"Command"}:
        etree.SubElement(schema, "{http://www.w3.org/2001/XMLSchema}element", name=name, type=name)
    return etree.XMLSchema(schema)


class _Reader:
    """Turns valid elements into commands, and stores their inline inputs."""

    def __init__(self, parts: Mapping[str, Input], store: Store) -> None:
        self._parts = parts
        self._store = store
        self.unused = set(parts)

    def command(self, element: Element) -> Command:
        command = Command("")
        for child in element.iterchildren("*"):
            match _name(child):
                case "CmdName":
                    command.flow = _limited(_text(child), child)
                case "CmdId":
                    command.cmd_id = _text(child).strip() or None
                case _:
                    for group in child.iterchildren("*"):
                        self._add_group(command, group)
        check_text_size(sum(len(name) + len(text) for name, text in command.params), "A command's parameters together")
        return command

    def _add_group(self, command: Command, group: Element) -> None:
        for item in group.iterchildren("*"):
            match _name(item):
                case "Param":
                    command.params.append((item.get("name", ""), _text(item)))
                    check_parameter_count(len(command.params))
                case "Content":
                    command.inputs.append(self._content(item))
                case _:
                    command.inputs.append(self._file(item))

    def _content(self, element: Element) -> Input:
        _check_namespaces(element)
        root = next(element.iterchildren("*"))
        content = etree.tostring(root, encoding="utf-8", xml_declaration=True, with_tail=False)
        if root.nsmap.get(None) == NAMESPACE:  # It declares no namespace, and did not mean to inherit the command's.
            content = content.replace(b' xmlns="%s"' % NAMESPACE.encode(), b"", 1)
        return Input(_limited(element.get("name", ""), element), self._store.put(content))

    def _file(self, element: Element) -> Input:
        name, part, source, key = (
            _limited(element.get(each, "").strip(), element) for each in ("name", "part", "source", "key")
        )
        inline, asset = _decoded(element), element.get("role", "").strip() == "asset"
        if sum(map(bool, (inline, part, source or key))) > 1:
            message = f"Line {element.sourceline}: a <File> has more than one of base64 text, 'part' and 'source'."
            raise Fault("bad-command", message, "Keep one.")
        if source or key:
            return Input(name, source=source, key=key, asset=asset)
        if not part:
            return Input(name, self._store.put(inline), asset=asset)
        if part not in self._parts:
            raise Fault("bad-command", f"The request has no part '{part}'.", suggest(part, self._parts))
        self.unused.discard(part)
        return Input(name or self._parts[part].name, self._parts[part].file, asset=asset)


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(element: Element) -> str:
    """All of it, even where a processing instruction stands within."""
    text = element.text or ""
    return text + "".join(child.tail or "" for child in element) if len(element) else text


def _limited(text: str, element: Element) -> str:
    if len(text) > TEXT_BYTES:
        check_text_size(len(text), f"Line {element.sourceline}: a name in <{_name(element)}>")
    return text


def _decoded(file: Element) -> bytes:
    """Strictly. The schema's check skips what is not base64, which would turn a `data:` URL into a damaged file."""
    text, content, rest = _text(file), bytearray(), b""
    try:
        for start in range(0, len(text), _CHUNK):  # No other thread can run during one call of the decoder.
            rest += text[start : start + _CHUNK].encode().translate(None, b" \t\r\n")
            whole = len(rest) // 4 * 4 if start + _CHUNK < len(text) else len(rest)
            content += binascii.a2b_base64(rest[:whole], strict_mode=True)
            rest = rest[whole:]
    except binascii.Error as error:
        message = f"Line {file.sourceline}: the text of a <File> is not base64: {error}."
        raise Fault("bad-command", message, "Send the standard alphabet, with padding and with no prefix.") from None
    return bytes(content)
