"""The reader of XML commands accepts what the published schema accepts, and explains what it rejects."""

import base64
from copy import deepcopy
from itertools import product

import pytest
from lxml import etree

from oakgall.controller.doors.command_xml import XSD, parse_commands
from oakgall.model.failure import Fault
from oakgall.model.limits import Limits
from oakgall.storage.store import Store

COMMANDS = """<Commands xmlns="urn:oakgall:command:1"><Command><CmdName>probe</CmdName><CmdId>1</CmdId><Params>
<ParamGroup name="g"><Param name="a">1</Param><File name="f" role="asset"/><Content name="c"><a/></Content></ParamGroup>
</Params></Command></Commands>"""


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    return lambda data: parse_commands(data, {}, store, Limits())[1]


def single_edits():
    """Yields functions that each change one element, using every element and attribute name in the schema."""
    schema = etree.fromstring(XSD)
    yield lambda element: element.getparent() is None or element.getparent().remove(element)
    yield lambda element: element.getparent() is None or element.addnext(deepcopy(element))
    yield lambda element: element.getparent() is None or element.getparent().insert(0, element)
    yield lambda element: element.attrib.clear()
    yield lambda element: element.append(etree.PI("note"))
    yield lambda element: setattr(element, "text", "word")
    yield lambda element: element.getparent() is None or setattr(element, "tail", "word")
    yield lambda element: element.set("{http://www.w3.org/2001/XMLSchema-instance}schemaLocation", "a b")
    for name in {each.get("name") for each in schema.iter("{*}attribute")} - {"part"}:  # A part would have to exist.
        yield lambda element, name=name: element.set(name, "x")
    names = {each.get("name") for each in schema.iter("{*}element")} - {None}
    for namespace, name in product(["urn:oakgall:command:1", "urn:other"], names):
        yield lambda element, tag=f"{{{namespace}}}{name}": etree.SubElement(element, tag)


def test_the_reader_agrees_with_the_schema(parse):
    schema, verdicts = etree.XMLSchema(etree.fromstring(XSD)), set()
    for position, edit in product(range(10), list(single_edits())):
        root = etree.fromstring(COMMANDS)
        edit(list(root.iter())[position])
        try:
            accepted = bool(parse(etree.tostring(root)))
        except Fault:
            accepted = False
        assert accepted == schema.validate(root), etree.tostring(root)
        verdicts.add(accepted)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<a/>", "", "Line 2: <Content> must contain exactly one element. Use one <Content> for each document."),
        ("<File", "<Fille/><File", "Line 2: <Fille> is not allowed in <ParamGroup>. Did you mean 'File'?"),
        ("<Params>", "<Params>dpi=1", "Line 1: <Params> can contain only elements. Remove the text 'dpi=1'."),
        ('name="a"', 'id="a"', "Line 2: <Param> cannot have the attribute 'id'. It can have: name."),
        ("<CmdName>probe</CmdName>", "", "Line 1: <Command> has no <CmdName>. Add one with the name of a flow."),
    ],
)
def test_an_invalid_command_is_explained(parse, old, new, message):
    with pytest.raises(Fault) as fault:
        parse(COMMANDS.replace(old, new).encode())
    assert str(fault.value) == message


def test_base64_cannot_continue_after_padding_at_the_end_of_a_chunk(parse):
    chunk = base64.b64encode(bytes((3 << 18) - 1)).decode()
    assert parse(COMMANDS.replace('"asset"/>', f'"asset">{chunk}\n</File>').encode())
    with pytest.raises(Fault, match="not base64"):
        parse(COMMANDS.replace('"asset"/>', f'"asset">{chunk}QQ==</File>').encode())
