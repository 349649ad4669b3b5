"""Reads `<Command>` and `<Commands>` for every door that accepts XML.

proto/command.xsd publishes the format, and a test checks that this reader agrees with it. The reader does not use
libxml2's validator, whose messages are not written for users and which takes quadratic time on a command with many
errors.
"""

import binascii
from collections.abc import Iterator, Mapping
from importlib.resources import files

from lxml import etree

from ...model.command import Command, Input
from ...model.failure import Fault, listed, suggest
from ...model.limits import Limits
from ...model.xml import Element
from ...storage.store import Store
from ..jobs.result_xml import NAMESPACE
from ..web.large_xml import parsed
from ..web.texts import MAX_TEXT_BYTES, check_parameter_count, check_parameters_size

XSD = files("oakgall.proto").joinpath("command.xsd").read_bytes()

_CHILDREN = {
    "Commands": ["Command"],
    "Command": ["CmdName", "CmdId", "Params"],
    "Params": ["ParamGroup"],
    "ParamGroup": ["Param", "Content", "File"],
}
_ATTRIBUTES = {
    "ParamGroup": ["name"],
    "Param": ["name"],
    "Content": ["name"],
    "File": ["name", "part", "source", "key", "role"],
}
_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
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
    _check_namespaces(root)
    _check_attributes(root, name.localname)
    reader = _CommandReader(name.namespace, parts, store)
    elements = [root] if name.localname == "Command" else (child for _, child in reader.children(root, "Commands"))
    commands = [reader.read_command(element) for element in elements]
    if not commands:
        raise _invalid(root, "is empty", "Add a <Command>.")
    if reader.unused_parts:
        part = min(reader.unused_parts)
        raise Fault("bad-command", f"No <File> refers to the part '{part}'.", f'Add <File part="{part}"/>.')
    return commands


class _CommandReader:
    """Checks elements, turns them into commands, and puts their inline inputs in the store."""

    def __init__(self, namespace: str | None, parts: Mapping[str, Input], store: Store) -> None:
        self._tag_prefix = f"{{{namespace}}}" if namespace else ""
        self._parts = parts
        self._store = store
        self.unused_parts = set(parts)

    def children(self, parent: Element, parent_name: str) -> Iterator[tuple[str, Element]]:
        """Yields each child element with its name, after checking that the schema allows it there."""
        for child in _child_elements(parent):
            name, allowed = _local_name(child), _CHILDREN[parent_name]
            if name not in allowed:
                raise _invalid(child, f"is not allowed in <{parent_name}>", suggest(name, allowed))
            if child.tag != self._tag_prefix + name:
                raise _invalid(child, "is not in the namespace of its parent", "Use one namespace throughout.")
            _check_attributes(child, name)
            yield name, child

    def read_command(self, element: Element) -> Command:
        command, seen = Command(""), set[str]()
        for name, child in self.children(element, "Command"):
            if name in seen:
                raise _invalid(child, "appears twice in one command", "Keep only one.")
            seen.add(name)
            if name == "CmdName":
                command.flow = _within_limit(_text(child), child)
            elif name == "CmdId":
                command.cmd_id = _text(child).strip() or None
            else:
                for _, group in self.children(child, "Params"):
                    self._read_group(command, group)
        if "CmdName" not in seen:
            raise _invalid(element, "has no <CmdName>", "Add one with the name of a flow.")
        check_parameters_size(sum(len(name) + len(text) for name, text in command.params))
        return command

    def _read_group(self, command: Command, group: Element) -> None:
        for name, item in self.children(group, "ParamGroup"):
            if name != "Param":
                command.inputs.append(self._read_content(item) if name == "Content" else self._read_file(item))
            elif (parameter := item.get("name")) is None:
                raise _invalid(item, "has no attribute 'name'", "Add the name of the parameter.")
            else:
                command.params.append((parameter, _text(item)))
                check_parameter_count(len(command.params))

    def _read_content(self, element: Element) -> Input:
        _check_namespaces(element)
        children = _child_elements(element)
        if (root := next(children, None)) is None or next(children, None) is not None:
            raise _invalid(element, "must contain exactly one element", "Use one <Content> for each document.")
        content = etree.tostring(root, encoding="utf-8", xml_declaration=True, with_tail=False)
        if root.nsmap.get(None) == NAMESPACE:
            # The document has only inherited the command's namespace. lxml cannot remove a declaration that is in use.
            content = content.replace(b' xmlns="%s"' % NAMESPACE.encode(), b"", 1)
        return Input(_within_limit(element.get("name", ""), element), self._store.put(content))

    def _read_file(self, element: Element) -> Input:
        name, part, source, key = (
            _within_limit(element.get(each, "").strip(), element) for each in ("name", "part", "source", "key")
        )
        if (role := element.get("role", "document").strip()) not in ("document", "asset"):
            raise _invalid(element, f"cannot have the role '{role}'", "Use 'document' or 'asset'.")
        inline, asset = _decode_base64(element), role == "asset"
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


def _check_attributes(element: Element, name: str) -> None:
    allowed = _ATTRIBUTES.get(name, ())
    for attribute in element.keys():  # noqa: SIM118 - Iterating over an element would give its children.
        if attribute not in allowed and not attribute.startswith(_XSI):
            remedy = f"It can have: {listed(allowed)}." if allowed else "Remove it."
            raise _invalid(element, f"cannot have the attribute '{attribute}'", remedy)


def _check_namespaces(element: Element) -> None:
    """Limits the namespaces in scope, because they are copied into each `<Content>` that is stored."""
    namespaces = element.nsmap
    if len(namespaces) > _MAX_NAMESPACES or len(str(namespaces)) > 100 * _MAX_NAMESPACES:
        remedy = "Declare them on the content that uses them."
        raise _invalid(element, "has too many namespaces, or they are too long", remedy, "limit-exceeded")


def _local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _child_elements(parent: Element) -> Iterator[Element]:
    """Yields the child elements, and rejects any text between them. Processing instructions are skipped."""
    text = parent.text
    for child in parent:
        if text and not text.isspace():
            break
        if isinstance(child.tag, str):
            yield child
        text = child.tail
    if text and not text.isspace():
        raise _invalid(parent, "can contain only elements", f"Remove the text '{text.strip()[:40]}'.")


def _text(element: Element) -> str:
    """Returns all the text of an element, including any after a processing instruction."""
    if not len(element):
        return element.text or ""
    if (child := element.find("*")) is not None:
        raise _invalid(element, "can contain only text", f"Remove <{_local_name(child)}>, or put it in a <Content>.")
    return (element.text or "") + "".join(instruction.tail or "" for instruction in element)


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
