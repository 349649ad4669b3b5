"""The doors either parse a request or reject it with a message that names the cause."""

import asyncio
import base64
import random
import time
from contextlib import suppress
from types import SimpleNamespace
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from msgspec import Meta, Struct, field
from starlette.requests import Request

from oakgall.client.upload import Upload, UploadPart
from oakgall.controller.doors.command_xml import parse_commands
from oakgall.controller.doors.soap import envelopes
from oakgall.controller.doors.soap.operations import parse_request
from oakgall.controller.web.call import Call
from oakgall.controller.web.forms import read_form
from oakgall.controller.web.large_xml import run_parser
from oakgall.model import xml
from oakgall.model.failure import Fault
from oakgall.model.limits import Limits
from oakgall.model.values import read_query
from oakgall.storage.store import Store

COMMAND = (
    b'<Command xmlns="urn:oakgall:command:1"><CmdName>probe</CmdName><Params><ParamGroup><Param name="a">1</Param>'
    b'<File name="f">%s</File><Content><a>&amp;</a></Content></ParamGroup></Params></Command>'
)
MTOM = (
    b'--x\r\nContent-ID: <root>\r\n\r\n<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'
    b'<s:Header><h s:mustUnderstand="0"/></s:Header><s:Body>%s</s:Body></s:Envelope>\r\n'
    b"--x\r\nContent-ID: <f>\r\nContent-Transfer-Encoding: binary\r\n\r\nfile\r\n--x--\r\n"
) % (COMMAND % b'<Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:f"/>')
FORM = (
    b'--x\r\nContent-Disposition: form-data; name="dpi"\r\n\r\n1\r\n'
    b'--x\r\nContent-Disposition: form-data; name="file"; filename="=?utf-8?B?w6QucGRm?="\r\n\r\nfile\r\n--x--\r\n'
)
SCRAPS = b"<?pi?>", b"<!---->", b"&nbsp;", b"&x;", b"<a/>", b"\r\n", b"\r\n--x", b"--", b'"', b";", "é".encode()


class Query(Struct):
    as_: Literal["pdf", "text"] | None = field(default=None, name="as")
    page: Annotated[int, Meta(ge=1)] = 1
    wait: Annotated[float, Meta(ge=0, le=1e9)] = 0
    after_key: Annotated[str, Meta(max_length=9)] = ""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


@st.composite
def edits(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        start, scrap = draw(st.integers(0, len(text))), draw(st.binary(max_size=3) | st.sampled_from(SCRAPS))
        text = text[:start] + scrap + text[start + draw(st.integers(0, 4)) :]
    return text


def call_with(store, content_type, body):
    async def receive():
        return {"type": "http.request", "body": body}

    request = Request({"type": "http", "headers": [(b"content-type", content_type.encode())]}, receive)
    topology = SimpleNamespace(declared=SimpleNamespace(limits=Limits()))
    return Call(request, SimpleNamespace(store=store, topology=topology), requester=None)


def form_of(store, body, content_type="multipart/form-data; boundary=x"):
    return asyncio.run(read_form(call_with(store, content_type, body), lambda name: name == "file"))


def soap_command_of(store, body, start="<root>"):
    call = call_with(store, f'multipart/related; boundary=x; start="{start}"', body)
    operation = parse_request(asyncio.run(envelopes.read_envelope(call)), store, Limits())
    if not operation.commands:
        raise Fault("bad-request", f"No operation takes <{operation.element}>.")
    return operation.commands[0]


@given(edits(COMMAND % b"QQ=="))
def test_any_edit_of_a_command_is_read_or_refused(store, text):
    with suppress(Fault):
        assert len(parse_commands(text, {}, store, Limits())[1]) == 1


@given(st.binary(), st.sampled_from([b"\n", b"\r\n\t ", b"<?pi?>", b"<!-- a -->"]))
def test_base64_is_the_same_file_however_it_is_broken_up(store, content, gap):
    _, [command] = parse_commands(COMMAND % base64.encodebytes(content).replace(b"\n", gap), {}, store, Limits())
    assert command.inputs[0].file == store.put(content)


@given(edits(MTOM), st.sampled_from(["<root>", ""]))
def test_any_edit_of_a_soap_request_is_read_or_gives_a_well_formed_fault(store, text, start):
    try:
        assert soap_command_of(store, text, start).inputs
    except Fault as fault:
        assert etree.fromstring(envelopes.fault_response(fault.failure).body).findtext(".//faultstring")


@pytest.mark.parametrize("start", ["<root>", ""])
@pytest.mark.parametrize("content", [b"", b"\r\n--", b"\n\x00\r"])
def test_an_attachment_arrives_whole(store, content, start):
    assert soap_command_of(store, MTOM.replace(b"file", content), start).inputs[0].file == store.put(content)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b"binary", b"base64", "Encoding base64"), (b"<f>", b"<root>", "same Content-ID"), (b"<root>", b"<a>", "no root")],
)
def test_attachments_that_could_be_misread_are_refused(store, old, new, cause):
    with pytest.raises(Fault, match=cause):
        soap_command_of(store, MTOM.replace(old, new))


def test_an_error_in_a_soap_command_names_its_element(store):
    with pytest.raises(Fault, match="<Param> needs the attribute 'name'"):
        soap_command_of(store, MTOM.replace(b' name="a"', b""))


def test_a_header_for_another_actor_need_not_be_understood(store):
    assert soap_command_of(store, MTOM.replace(b'"0"', b'"1" s:actor="urn:gateway"')).flow == "probe"


@given(edits(FORM), st.sampled_from(["multipart/form-data; boundary=x", "application/x-www-form-urlencoded"]))
def test_any_edit_of_a_form_is_read_or_refused(store, text, content_type):
    with suppress(Fault):
        form = form_of(store, text, content_type)
        names = [name for name, _ in form.texts()] + [file.name for _, file in form.files]
        assert "".join(names).encode().decode() == "".join(names)  # No half of a character, which cannot be stored.


def file_name_of(store, parameters):
    return form_of(store, FORM.replace(b'filename="=?utf-8?B?w6QucGRm?="', parameters)).files[0][1].name


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        (b'filename="=?utf-8?B?w6QucGRm?="', "ä.pdf"),
        (b'filename="=?iso-8859-1?Q?=E4?=.pdf"', "ä.pdf"),
        (b'filename="=?what?.pdf"', "=?what?.pdf"),
        (b'filename="%22a%22"', '"a"'),
        (b"filename*=UTF-8''%C3%A4%20%25.pdf", "ä %.pdf"),
        (b"filename=ae.pdf; filename*=utf-8''%E4.pdf", "ae.pdf"),
        (b"Filename*=iso-8859-1'de'%E4.pdf; filename=ae.pdf", "ä.pdf"),
        (b"filename=\"a; filename*=utf-8''b\"", "a; filename*=utf-8''b"),
    ],
)
def test_a_files_name_is_read_as_clients_write_it(store, parameters, name):
    assert file_name_of(store, parameters) == name


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        (b'filename="=?utf-7?Q?+2AA-?="', "charset 'utf-7'"),
        (b"filename*=utf-8''%ED%A0%80", "charset 'utf-8'"),
        (b'filename="a\0"', "NUL"),
        (b"filename*=utf-8''a%00", "NUL"),
    ],
)
def test_a_files_name_that_no_database_could_hold_is_refused(store, parameters, cause):
    with pytest.raises(Fault, match=cause):
        file_name_of(store, parameters)


def test_a_field_is_read_in_its_own_charset(store):
    part = FORM.replace(b"\r\n\r\n1", b"\r\nContent-Type: text/plain; charset=ISO-8859-1\r\n\r\n\xe4")
    encoded = form_of(store, b"dpi=%E4", "application/x-www-form-urlencoded; charset=ISO-8859-1")
    assert form_of(store, part).texts() == encoded.texts() == [("dpi", "ä")]


@pytest.mark.parametrize("padding", range(-12, 3))
def test_named_characters_and_cdata_are_found_at_the_edge_of_a_window(padding):
    text = "a" * ((1 << 20) + padding)
    root = xml.parse(f"<a>{text}<![CDATA[&mdash;]]>{text}&mdash;</a>".encode(), "It")
    assert root.text == f"{text}&mdash;{text}—"


def test_a_large_command_is_read_whole(store):
    file, rows = random.Random(1).randbytes(3_000_001), b"<row><cell>1</cell></row>" * 50_000
    text = b'<!DOCTYPE Command SYSTEM "a.dtd">' + COMMAND.replace(b"&amp;", rows) % base64.encodebytes(file)
    _, [command] = parse_commands(text, {}, store, Limits())
    assert command.inputs[0].file == store.put(file)
    assert store.verified_path(command.inputs[1].file).read_bytes().endswith(b"<a>%s</a>" % rows)


@given(st.text(), st.text('aä发 ";=\\', min_size=1).filter(lambda name: not name.startswith("\\\\")), st.binary())
def test_the_door_reads_what_the_client_wrote(store, tmp_path_factory, value, name, content):
    (path := tmp_path_factory.getbasetemp() / "upload").write_bytes(content)
    upload = Upload({"title": value}, [UploadPart("file", name, path)], lambda sent, size: None)
    form = form_of(store, b"".join(upload), upload.headers["Content-Type"])
    [(_, file)] = form.files
    assert (form.texts(), file.name, file.file) == ([("title", value)], name, store.put(content))


def test_a_query_is_read_whatever_its_letter_case_and_spaces():
    pairs = [("As", " Text "), ("page", " 2"), ("after-key", " A "), ("wait", "")]
    assert read_query(pairs, Query) == Query("text", 2, after_key=" A ")


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([("as", "txt")], "Did you mean 'text'"),
        ([("pag", "1")], "Did you mean 'page'"),
        ([("page", "1"), ("page", "2")], "given twice"),
        ([("wait", "nan")], "'wait' cannot be 'nan'"),
    ],
)
def test_a_wrong_query_is_refused_with_its_cause(pairs, cause):
    with pytest.raises(Fault, match=cause):
        read_query(pairs, Query)


@given(st.lists(st.tuples(st.sampled_from(["as", "page", "wait", "after_key"]), st.text() | st.floats().map(str))))
def test_any_query_is_read_or_refused(pairs):
    with suppress(Fault):
        query = read_query(pairs, Query)
        assert query.page >= 1 and 0 <= query.wait <= 1e9


@pytest.mark.parametrize("size", [10, 10_000, 5_000_000])
def test_the_files_of_a_command_of_any_size_are_not_collected_before_it_is_accepted(tmp_path, size):
    store, data = Store(tmp_path, tmp_path), COMMAND % base64.b64encode(b"x" * size)

    async def read_and_collect():
        with store.hold():
            _, [command] = await run_parser(lambda: parse_commands(data, {}, store, Limits()), data)
            store.collect(time.time() + 60, in_use=lambda _: set())
            return [store.has_locally(each.file) for each in command.inputs]

    assert asyncio.run(read_and_collect()) == [True, True]
