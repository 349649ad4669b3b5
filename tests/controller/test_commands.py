"""The doors for commands, on the default topology."""

import base64
import io
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from oakgall.controller.doors.command_xml import parse_commands
from oakgall.model.failure import Fault
from oakgall.model.limits import Limits
from oakgall.model.naming import result_names
from oakgall.storage.store import Store

NAMESPACE = "urn:oakgall:command:1"


def command(group, flow="probe", attributes=""):
    return f"<Command{attributes}><CmdName>{flow}</CmdName><Params><ParamGroup>{group}</ParamGroup></Params></Command>"


def send(cluster, body, **options):
    return cluster.http.post("/v1/commands", content=body, **options)


def test_inputs_of_every_kind_keep_their_order(cluster):
    group = f'<File name="a.txt">{base64.encodebytes(b"one").decode()}</File>'
    group += '<File part="upload"/><Content><b>3</b></Content>'
    parts = {"command": (None, command(group)), "upload": ("../Über uns.txt", b"two")}
    files = cluster.http.post("/v1/commands", files=parts).json()["files"]
    assert [file["name"] for file in files] == ["a.txt", "Über uns.txt", "content.xml"]
    assert [cluster.download(file).splitlines()[-1] for file in files] == [b"one", b"two", b"<b>3</b>"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: f'<?xml version="1.0" encoding="UTF-16"?>\r\n{text}'.encode("utf-16"),
        lambda text: f'\n<?xml version="1.0" encoding="GB18030"?>{text}'.encode("gb18030"),
        lambda text: f'<!DOCTYPE Command SYSTEM "command.dtd">{text}'.replace("—", "&mdash;").encode(),
        lambda text: text.replace("—", "&mdash;").replace("probe", " Probe\n").replace("mode", "Mode").encode(),
        lambda text: text.replace("<Command>", f'<Command xmlns="{NAMESPACE}">').encode(),
    ],
)
def test_a_command_means_the_same_however_it_is_saved(cluster, save):
    text = command('<Param name="mode">sync</Param><Content><a>发票 — <![CDATA[&mdash;]]></a></Content>')
    content = etree.fromstring(cluster.download(send(cluster, save(text)).json()["files"][0]))
    assert (content.tag, content.text) == ("a", "发票 — &mdash;")


def test_results_follow_the_published_schema(cluster):
    schema = etree.XMLSchema(etree.fromstring(cluster.http.get("/v1/command.xsd").content))
    failing = command('<File name="a&lt;b.pdf"></File>', "render")
    body = f'<Commands xmlns="{NAMESPACE}">{command("<Content><a/></Content>")}{failing}</Commands>'
    results = etree.fromstring(send(cluster, body, headers={"Accept": "*/*"}).content)
    schema.assertValid(results)
    assert [result.findtext(f"{{{NAMESPACE}}}State") for result in results] == ["succeeded", "failed"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("", 400, "not well-formed"),
        ("<Command><CmdName>probe</Command>", 400, "line 1"),
        ("<Job/>", 400, "root element is <Job>"),
        ("<Command>\n<Name>probe</Name></Command>", 400, "Line 2"),
        (command("", "typset"), 400, "Did you mean 'typeset'"),
        (command("", "typeset"), 400, "nothing to work on"),
        (command('<Param name="slep">1</Param>'), 400, "Did you mean 'sleep'"),
        (command(f'<Param name="split">{10**20}</Param>', "export"), 400, "ordinary size"),
        (command('<Param name="mode">later</Param>'), 400, "async, sync"),
        (command('<Param name="callback">http://elsewhere/</Param>'), 400, "has no callback"),
        (command('<Param name="project">*</Param>'), 404, "no project"),
        (command('<File part="lost"/>'), 400, "no part 'lost'"),
        (command('<File source="dms" key="1"/>'), 400, "has no source"),
        (command("<File>not base64</File>"), 400, "base64"),
        (command(f"<Content>{'<a>' * 300}{'</a>' * 300}</Content>"), 413, "command-depth"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]>' + command("<Content><a>&e;</a></Content>"), 400, "entities"),
        ('<!DOCTYPE a SYSTEM "a.dtd">' + command("<Content><a>&ours;</a></Content>"), 400, "entities"),
        (f"<Commands>{command('')}{command('', 'nothing')}</Commands>", 400, "Command 2"),
    ],
)
def test_a_bad_command_is_refused_with_its_cause(cluster, body, status, words):
    answer = send(cluster, body)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert words in answer.json()["detail"]


def test_no_part_is_silently_left_out(cluster):
    answer = cluster.http.post("/v1/commands", files={"command": (None, command("")), "extra": ("a", b"a")})
    assert "'extra'" in answer.json()["detail"]
    cut = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nhalf'
    answer = cluster.http.post(
        "/v1/flows/probe", content=cut, headers={"Content-Type": "multipart/form-data; boundary=x"}
    )
    assert "cut short" in answer.json()["detail"]


def test_a_form_answers_with_the_file_or_a_zip(cluster):
    def post(*files):
        return cluster.http.post("/v1/flows/probe", files=[("file", each) for each in files], headers={"Accept": "*/*"})

    large = bytes(range(256)) * 20_000
    assert post(("a.bin", large)).content == large
    archive = zipfile.ZipFile(io.BytesIO(post(("a.bin", large), ("a.bin", b"two")).content))
    assert {name: archive.read(name) for name in archive.namelist()} == {"a.bin": large, "a-2.bin": b"two"}


def test_the_token_is_wanted(cluster):
    assert cluster.http.get("/v1/jobs", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert cluster.http.get("/healthz", headers={"Authorization": ""}).status_code == 200


@given(st.lists(st.text()), st.sampled_from(["", "{cmd_id}/{name}.{ext}", "../{n}", "/{name}"]), st.text())
def test_result_names_are_distinct_and_stay_in_their_folder(names, pattern, cmd_id):
    made = result_names(names, pattern, "id", cmd_id)
    assert len({name.casefold() for name in made}) == len(names)
    assert not {step for name in made for step in name.split("/")} & {"", ".", ".."}


@given(st.data())
def test_any_edit_of_a_command_is_read_or_refused(tmp_path_factory, data):
    text = command('<Param name="a">1</Param><File name="f">QQ==</File><Content><a>&amp;</a></Content>').encode()
    start = data.draw(st.integers(0, len(text)))
    scrap = data.draw(st.binary(max_size=3) | st.sampled_from([b"<?pi?>", b"<!---->", b"&nbsp;", b"&x;", b"<a/>"]))
    edited = text[:start] + scrap + text[start + data.draw(st.integers(0, 4)) :]
    with suppress(Fault):
        assert len(parse_commands(edited, {}, Store(tmp_path_factory.getbasetemp() / "fuzz"), Limits())[1]) == 1
