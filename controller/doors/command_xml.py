"""Reads `<Command>` and `<Commands>` for every door that accepts XML. proto/command.xsd defines the format."""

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
from ...model.xml_schema import violations
from ...storage.store import Store
from ..jobs.result_xml import NAMESPACE
from ..web.large_xml import parsed
from ..web.texts import MAX_TEXT_BYTES, check_parameter_count, check_parameters_size

XSD = files("oakgall.proto").joinpath("command.xsd").read_bytes()

_PARTS = {
    "Commands": ["Command"],
    "Command": ["Params"],
    "Params": ["ParamGroup"],
    "ParamGroup": ["Param", "Content", "File"],
}
"""The children of each element that can be validated by themselves. Each has a type of its own name in the schema."""
_BASE64_CHUNK = 1 << 20
_MAX_NAMESPACES = 100
_FEW_ELEMENTS = 100
_HAS_MANY_ELEMENTS = etree.XPath(f"boolean(descendant::*[{_FEW_ELEMENTS}])")


def parse_commands(
    data: bytes, parts: Mapping[str, Input], store: Store, limits: Limits, charset: str = ""
) -> tuple[etree.QName, list[Command]]:
    """Returns the name of the root element, which decides the form of the response, and the commands."""
    with parsed(data, "The command", charset) as root:
        return etree.QName(root), read_commands(root, parts, store, limits)


def read_commands(root: Element, parts: Mapping[str, Input], store: Store, limits: Limits) -> list[Command]:
    """`parts` are the files that came with the XML, by name. Each must be used, so that none is silently ignored."""
    may_be_too_deep = limits.command_depth < _FEW_ELEMENTS or _HAS_MANY_ELEMENTS(root)
    if may_be_too_deep and root.xpath("boolean(." + "/*" * limits.command_depth + ")"):
        limits.enforce("command_depth", limits.command_depth + 1, "The command's nesting")
    name = etree.QName(root)
    if name.localname not in ("Command", "Commands") or name.namespace not in (None, NAMESPACE):
        remedy = f"Send <Command> or <Commands>, with no namespace or in {NAMESPACE}."
        raise Fault("bad-command", f"The root element is <{root.tag}>.", remedy)
    _validate(root, name.namespace or "")
    reader = _CommandReader(parts, store)
    elements = [root] if name.localname == "Command" else root.iterchildren("*")
    commands = [reader.read_command(element) for element in elements]
    if reader.unused_parts:
        part = min(reader.unused_parts)
        raise Fault("bad-command", f"No <File> refers to the part '{part}'.", f'Add <File part="{part}"/>.')
    return commands


def _validate(element: Element, namespace: str) -> None:
    """Raises the first violation of the schema.

    The validator reports all errors, which takes quadratic time. So the parts of a large element are validated first,
    one at a time.
    """
    _check_namespaces(element)
    if (parts := _PARTS.get(_local_name(element))) and _HAS_MANY_ELEMENTS(element):
        for part in element.iterchildren(*(f"{{{namespace}}}{name}" for name in parts)):
            _validate(part, namespace)
    for invalid, reason in violations(_schema(bool(namespace), get_ident()), element):
        raise Fault("bad-command", f"Line {invalid.sourceline}: {reason}.", _remedy(invalid))


def _remedy(invalid: Element) -> str:
    """Explains the two common mistakes for which the validator does not say what it expects."""
    if (parent := invalid.getparent()) is not None and (parts := _PARTS.get(_local_name(parent))):
        if etree.QName(invalid).namespace != etree.QName(parent).namespace:
            return "Use one namespace throughout."
        if _local_name(parent) == "ParamGroup" and _local_name(invalid) not in parts:
            return suggest(_local_name(invalid), parts)
    return "See the schema at /v1/command.xsd."


@cache
def _schema(namespaced: bool, _thread: int) -> etree.XMLSchema:
    """Compiles the schema, with any part allowed as the root. Each thread has its own, since it stores the errors."""
    text = XSD.replace(b"xs:base64Binary", b"xs:string")  # `_decode_base64` is stricter and explains more.
    if not namespaced:
        text = re.sub(rb'(xmlns|targetNamespace)="%s"' % NAMESPACE.encode(), b"", text)
    schema = etree.fromstring(text)
    for name in {name for parts in _PARTS.values() for name in parts} - {"Command"}:
        etree.SubElement(schema, "{http://www.w3.org/2001/XMLSchema}element", name=name, type=name)
    return etree.XMLSchema(schema)


class _CommandReader:
    """Turns valid elements into commands, and puts their inline inputs in the store."""

    def __init__(self, parts: Mapping[str, Input], store: Store) -> None:
        self._parts = parts
        self._store = store
        self.unused_parts = set(parts)

    def read_command(self, element: Element) -> Command:
        command = Command("")
        for child in element.iterchildren("*"):
            match _local_name(child):
                case "CmdName":
                    command.flow = _within_limit(_text(child), child)
                case "CmdId":
                    command.cmd_id = _text(child).strip() or None
                case _:
                    for group in child.iterchildren("*"):
                        self._read_group(command, group)
        check_parameters_size(sum(len(name) + len(text) for name, text in command.params))
        return command

    def _read_group(self, command: Command, group: Element) -> None:
        for item in group.iterchildren("*"):
            if (name := _local_name(item)) == "Param":
                command.params.append((item.get("name", ""), _text(item)))
                check_parameter_count(len(command.params))
            else:
                command.inputs.append(self._read_content(item) if name == "Content" else self._read_file(item))

    def _read_content(self, element: Element) -> Input:
        _check_namespaces(element)
        [root] = element.iterchildren("*")
        content = etree.tostring(root, encoding="utf-8", xml_declaration=True, with_tail=False)
        if root.nsmap.get(None) == NAMESPACE:
            # The document has only inherited the command's namespace. lxml cannot remove a declaration that is in use.
            content = content.replace(b' xmlns="%s"' % NAMESPACE.encode(), b"", 1)
        return Input(_within_limit(element.get("name", ""), element), self._store.put(content))

    def _read_file(self, element: Element) -> Input:
        name, part, source, key = (
            _within_limit(element.get(each, "").strip(), element) for each in ("name", "part", "source", "key")
        )
        inline, asset = _decode_base64(element), element.get("role", "").strip() == "asset"
        if sum(map(bool, (inline, part, source or key))) > 1:
            raise _invalid(element, "has more than one of base64 text, 'part' and 'source'", "Keep only one.")
        if source or key:
            return Input(name, source=source, key=key, asset=asset)
        if not part:
            return Input(name, self._store.put(inline), asset=asset)
        if part not in self._parts:
            raise Fault("bad-command", f"The request has no part '{part}'.", suggest(part, self._parts))
        self.unused_parts.discard(part)
        return Input(name or self._parts[part].name, self._parts[part].file, asset=asset)


def _invalid(element: Element, problem: str, remedy: str, code: str = "bad-command") -> Fault:
    return Fault(code, f"Line {element.sourceline}: <{_local_name(element)}> {problem}.", remedy)


def _check_namespaces(element: Element) -> None:
    """Limits the namespaces in scope, because they are copied for each part that is validated or stored."""
    namespaces = element.nsmap
    if len(namespaces) > _MAX_NAMESPACES or len(str(namespaces)) > 100 * _MAX_NAMESPACES:
        remedy = "Declare them on the content that uses them."
        raise _invalid(element, "has too many namespaces, or they are too long", remedy, "limit-exceeded")


def _local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(element: Element) -> str:
    """Returns all the text of an element, including any after a processing instruction."""
    text = element.text or ""
    return text + "".join(instruction.tail or "" for instruction in element) if len(element) else text


def _within_limit(name: str, element: Element) -> str:
    if len(name) > MAX_TEXT_BYTES:
        raise _invalid(element, f"has a name of over {MAX_TEXT_BYTES:,} bytes", "Shorten it.", "limit-exceeded")
    return name


def _decode_base64(file: Element) -> bytes:
    """Decodes strictly. Skipping invalid characters would turn a `data:` URL into a damaged file."""
    text, content, pending = _text(file), bytearray(), b""
    try:
        for start in range(0, len(text), _BASE64_CHUNK):  # No other thread can run during one call of the decoder.
            pending += text[start : start + _BASE64_CHUNK].encode().translate(None, b" \t\r\n")
            if pending and len(content) % 3:  # The previous chunk ended with padding, so nothing may follow.
                raise binascii.Error
            end = len(pending) // 4 * 4 if start + _BASE64_CHUNK < len(text) else len(pending)
            content += binascii.a2b_base64(pending[:end], strict_mode=True)
            pending = pending[end:]
    except binascii.Error:
        remedy = "Use the standard alphabet, with padding and without a prefix such as 'data:'."
        raise _invalid(file, "contains text that is not base64", remedy) from None
    return bytes(content)
