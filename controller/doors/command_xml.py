"""`<Command>` and `<Commands>`, checked against the published schema."""

import base64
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


def read_commands(root: Element, parts: Mapping[str, Input], store: Store, limits: Limits) -> list[Command]:
    """`parts` are the other parts of the request, by name. Each must be used, so that no file is silently left out."""
    if root.xpath("boolean(." + "/*" * limits.command_depth + ")"):
        limits.enforce("command_depth", limits.command_depth + 1, "The command's nesting")
    name = etree.QName(root)
    if name.localname not in ("Command", "Commands") or name.namespace not in (None, NAMESPACE):
        remedy = f"Send <Command> or <Commands>, with no namespace or in {NAMESPACE}."
        raise Fault("bad-command", f"The root element is <{root.tag}>.", remedy)
    schema = _schema(name.namespace is not None, get_ident())
    if not schema.validate(root):
        error = schema.error_log[0]
        message = error.message.replace(f"{{{NAMESPACE}}}", "")
        message = re.sub(r"'[^']{100,}'", "The text", message)
        raise Fault("bad-command", f"Line {error.line}: {message}", "See the schema at /v1/command.xsd.")
    reader = _Reader(parts, store, f"{{{NAMESPACE}}}" if name.namespace else "")
    commands = [reader.command(each) for each in ([root] if name.localname == "Command" else root.iterchildren("*"))]
    for part in reader.unused:
        raise Fault("bad-command", f"No <File> refers to the part '{part}'.", f'Add <File part="{part}"/>.')
    return commands


@cache
def _schema(namespaced: bool, _thread: int) -> etree.XMLSchema:
    """One for each thread, since a schema keeps one log of errors."""
    text = XSD if namespaced else re.sub(rb'(xmlns|targetNamespace)="%s"' % NAMESPACE.encode(), b"", XSD)
    return etree.XMLSchema(etree.fromstring(text))


class _Reader:
    def __init__(self, parts: Mapping[str, Input], store: Store, prefix: str) -> None:
        self._parts = parts
        self._store = store
        self._prefix = prefix
        self.unused = set(parts)

    def command(self, element: Element) -> Command:
        command, skip = Command(""), len(self._prefix)
        for child in element.iterchildren("*"):
            tag = str(child.tag)[skip:]
            if tag == "CmdName":
                command.flow = child.text or ""
            elif tag == "CmdId":
                command.cmd_id = (child.text or "").strip() or None
            else:
                for item in (item for group in child.iterchildren("*") for item in group.iterchildren("*")):
                    kind = str(item.tag)[skip:]
                    if kind == "Param":
                        command.params.append((item.get("name", ""), item.text or ""))
                    else:
                        command.inputs.append(self._content(item) if kind == "Content" else self._file(item))
        return command

    def _content(self, element: Element) -> Input:
        root = next(element.iterchildren("*"))
        content = etree.tostring(root, encoding="utf-8", xml_declaration=True, with_tail=False)
        # Content that declares no namespace of its own did not mean to inherit the command's.
        content = content.replace(b' xmlns="%s"' % NAMESPACE.encode(), b"", 1)
        return Input(element.get("name", ""), self._store.put(content))

    def _file(self, element: Element) -> Input:
        name, part, source, key = (element.get(each, "").strip() for each in ("name", "part", "source", "key"))
        text, asset = (element.text or "").strip(), element.get("role", "").strip() == "asset"
        if sum(map(bool, (text, part, source or key))) > 1:
            message = f"Line {element.sourceline}: a <File> has more than one of base64 text, 'part' and 'source'."
            raise Fault("bad-command", message, "Keep one.")
        if source or key:
            return Input(name, source=source, key=key, asset=asset)
        if not part:
            return Input(name, self._store.put(base64.b64decode(text)), asset=asset)
        if part not in self._parts:
            raise Fault("bad-command", f"The request has no part '{part}'.", suggest(part, self._parts))
        self.unused.discard(part)
        return Input(name or self._parts[part].name, self._parts[part].file, asset=asset)


def parse_commands(
    data: bytes, parts: Mapping[str, Input], store: Store, limits: Limits
) -> tuple[Element, list[Command]]:
    root = xml.parse(data, "The command")
    return root, read_commands(root, parts, store, limits)
