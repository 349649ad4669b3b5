"""Reads `<Command>` and `<Commands>`, checked against the published schema."""

import binascii
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from threading import get_ident

from lxml import etree

from ...model import xml
from ...model.command import Command, Input
from ...model.failure import Fault, suggest
from ...model.limits import Limits
from ...model.xml import Element
from ...storage.store import Store
from ..result_xml import NAMESPACE

XSD = files("oakgall.proto").joinpath("command.xsd").read_bytes()


def parse_commands(
    data: bytes, parts: Mapping[str, Input], store: Store, limits: Limits
) -> tuple[etree.QName, list[Command]]:
    """The name of the root, which the answer mirrors, and the commands."""
    root = xml.parse(data, "The command")
    return etree.QName(root), read_commands(root, parts, store, limits)


def read_commands(root: Element, parts: Mapping[str, Input], store: Store, limits: Limits) -> list[Command]:
    """`parts` are the other parts of the request, by name. Each must be used, so that no file is silently left out."""
    if root.xpath("boolean(." + "/*" * limits.command_depth + ")"):
        limits.enforce("command_depth", limits.command_depth + 1, "The command's nesting")
    _validate(root)
    reader = _Reader(parts, store)
    elements = [root] if _name(root) == "Command" else root.iterchildren("*")
    commands = [reader.command(each) for each in elements]
    if reader.unused:
        part = min(reader.unused)
        raise Fault("bad-command", f"No <File> refers to the part '{part}'.", f'Add <File part="{part}"/>.')
    return commands


def _validate(root: Element) -> None:
    name = etree.QName(root)
    if name.localname not in ("Command", "Commands") or name.namespace not in (None, NAMESPACE):
        remedy = f"Send <Command> or <Commands>, with no namespace or in {NAMESPACE}."
        raise Fault("bad-command", f"The root element is <{root.tag}>.", remedy)
    schema = _schema(name.namespace is not None, get_ident())
    if schema.validate(root):
        return
    error = schema.error_log[0]
    message = re.sub(r"'[^']{100,}'", "The text", error.message)
    if message.startswith(f"Element '{{{NAMESPACE}}}") and name.namespace:  # Else the namespace may be the mistake.
        message = message.replace(f"{{{NAMESPACE}}}", "")
    raise Fault("bad-command", f"Line {error.line}: {message}", "See the schema at /v1/command.xsd.")


@cache
def _schema(namespaced: bool, _thread: int) -> etree.XMLSchema:
    """One for each thread, since a schema keeps one log of errors."""
    text = XSD if namespaced else re.sub(rb'(xmlns|targetNamespace)="%s"' % NAMESPACE.encode(), b"", XSD)
    return etree.XMLSchema(etree.fromstring(text))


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
                    command.flow = _text(child)
                case "CmdId":
                    command.cmd_id = _text(child).strip() or None
                case _:
                    for group in child.iterchildren("*"):
                        self._add_group(command, group)
        return command

    def _add_group(self, command: Command, group: Element) -> None:
        for item in group.iterchildren("*"):
            match _name(item):
                case "Param":
                    command.params.append((item.get("name", ""), _text(item)))
                case "Content":
                    command.inputs.append(self._content(item))
                case _:
                    command.inputs.append(self._file(item))

    def _content(self, element: Element) -> Input:
        root = next(element.iterchildren("*"))
        content = etree.tostring(root, encoding="utf-8", xml_declaration=True, with_tail=False)
        if root.nsmap.get(None) == NAMESPACE:  # It declares no namespace, and did not mean to inherit the command's.
            content = content.replace(b' xmlns="%s"' % NAMESPACE.encode(), b"", 1)
        return Input(element.get("name", ""), self._store.put(content))

    def _file(self, element: Element) -> Input:
        name, part, source, key = (element.get(each, "").strip() for each in ("name", "part", "source", "key"))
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


def _decoded(file: Element) -> bytes:
    """Strictly. The schema's check skips what is not base64, which would turn a `data:` URL into a damaged file."""
    try:
        return binascii.a2b_base64(_text(file).encode().translate(None, b" \t\r\n"), strict_mode=True)
    except binascii.Error as error:
        message = f"Line {file.sourceline}: the text of a <File> is not base64: {error}."
        raise Fault("bad-command", message, "Send the standard alphabet, with padding and with no prefix.") from None
