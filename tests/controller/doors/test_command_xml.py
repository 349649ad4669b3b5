"""The reader of XML commands explains what it rejects."""

import base64

import pytest

from oakgall.controller.doors.command_xml import parse_commands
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


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<a/>", "", "Line 2: <Content> is incomplete; the schema expects an element."),
        ("<a/>", "<a/><b/>", "Line 2: <b> is not allowed here."),
        ("<File", "<Fille/><File", "Line 2: <Fille> is not allowed here. Did you mean 'File'?"),
        ("<Params>", "<Params>dpi=1", "Line 1: <Params> may not hold text."),
        ("<Params>", '<Params xmlns="">', "Line 1: <Params> is not allowed here. Use one namespace throughout."),
        ('name="a"', 'name="a" id="a"', "Line 2: the attribute 'id' of <Param> is not allowed."),
        ("asset", "x", "Line 2: the attribute 'role' of <File> is 'x', which is not among the allowed values."),
        ("<CmdName>probe</CmdName>", "", "Line 1: <Command> is incomplete; the schema expects <CmdName>."),
    ],
)
@pytest.mark.parametrize("others", [0, 100])
def test_an_invalid_command_is_explained_however_many_others_there_are(parse, old, new, message, others):
    text = COMMANDS.replace("<Command>", "<Command><CmdName/></Command>" * others + "<Command>")
    with pytest.raises(Fault) as fault:
        parse(text.replace(old, new).encode())
    assert str(fault.value).removesuffix(" See the schema at /v1/command.xsd.") == message


def test_base64_cannot_continue_after_padding_at_the_end_of_a_chunk(parse):
    chunk = base64.b64encode(bytes((3 << 18) - 1)).decode()
    assert parse(COMMANDS.replace('"asset"/>', f'"asset">{chunk}\n</File>').encode())
    with pytest.raises(Fault, match="not base64"):
        parse(COMMANDS.replace('"asset"/>', f'"asset">{chunk}QQ==</File>').encode())
