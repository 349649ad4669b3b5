"""The doors for XML commands and forms, on the default topology."""

import base64
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from oakgall.model.naming import result_names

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
        lambda text: f'<?xml version="1.0" encoding="utf-16"?>{text}'.encode(),
        lambda text: f'<?xml version="1.0" encoding="UTF-32"?>{text}'.encode("utf-32"),
        lambda text: text.encode("utf-32-be"),
        lambda text: text.encode("utf-16-le"),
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


@pytest.mark.parametrize(
    ("encoding", "charset", "declared"),
    [
        ("latin-1", "ISO-8859-1", None),
        ("latin-1", "ISO-8859-1", "UTF-8"),
        ("gb18030", '"gb18030"', "ISO-8859-1"),
        ("utf-8", "utf-8", "ISO-8859-1"),
        ("utf-8-sig", "koi8-r", None),
        ("utf-8", "utf-16", "utf-16"),
        # A library has added its default charset.
        ("utf-8", "ISO-8859-1", None),
        ("latin-1", "utf-8", "ISO-8859-1"),
        ("gb18030", "ISO-8859-1", "GB18030"),
    ],
)
def test_a_command_is_read_in_the_charset_of_its_content_type(cluster, encoding, charset, declared):
    declaration = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    body = (declaration + command('<File name="Grüße.txt">QQ==</File>')).encode(encoding)
    media_type = f"text/xml; charset={charset}"
    as_part = cluster.http.post("/v1/commands", files={"command": (None, body, media_type)})
    for answer in send(cluster, body, headers={"Content-Type": media_type}), as_part:
        assert answer.json()["files"][0]["name"] == "Grüße.txt"


@pytest.mark.parametrize(
    ("accept", "of_the_form", "of_the_job"),
    [
        ("", "file", "xml"),
        ("application/json", "json", "json"),
        ("Application/JSON; charset=utf-8, */*; q=0.01", "json", "json"),
        ("text/xml", "xml", "xml"),
        ("application/json;q=0.5, application/xml", "xml", "xml"),
        ("application/xml;q=0, */*", "file", "json"),
        ("application/json;q=0", "file", "xml"),
        ("application/octet-stream, application/problem+json", "file", "xml"),
        ("application/octet-stream;q=0.4, application/json;q=0.5", "json", "json"),
        ("application/pdf, application/json", "json", "json"),
        ('application/json;note="a,*/*;q=0"', "json", "json"),
        ("application/json, text/plain, */*", "file", "json"),  # axios
        ("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "file", "xml"),  # A browser
    ],
)
def test_the_answer_is_what_accept_prefers(cluster, accept, of_the_form, of_the_job):
    beginnings, headers = {"file": b"\0\1", "json": b"{", "xml": b"<Result"}, {"Accept": accept}
    answer = cluster.http.post("/v1/flows/probe", files={"file": ("a.bin", b"\0\1")}, headers=headers)
    assert answer.content.startswith(beginnings[of_the_form])
    assert send(cluster, command(""), headers=headers).content.startswith(beginnings[of_the_job])


def test_a_range_in_an_unknown_unit_is_ignored(cluster):
    for content in b"small", bytes(1 << 20):
        href = cluster.run("probe", ("a.bin", content))["files"][0]["href"]
        assert cluster.http.get(href, headers={"Range": "pages=1-2"}).content == content
        assert cluster.http.get(href, headers={"Range": "bytes=1-2"}).content == content[1:3]


def test_a_query_that_is_not_utf8_is_refused(cluster):
    assert "not valid UTF-8" in cluster.http.get("/v1/jobs?cmd_id=Gr%FC%DFe").json()["detail"]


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
        ("<Command>\n<Name>probe</Name></Command>", 400, "Line 2: <Name> is not allowed here"),
        (command("", "typset"), 400, "Did you mean 'typeset'"),
        (command("", "typeset"), 400, "nothing to work on"),
        (command('<Param name="slep">1</Param>'), 400, "Did you mean 'sleep'"),
        (command(f'<Param name="split">{10**20}</Param>', "export"), 400, "Give a smaller, finite number"),
        (command('<Param name="mode">later</Param>'), 400, "async, sync"),
        (command('<Param name="callback">http://elsewhere/</Param>'), 400, "has no callback"),
        (command('<Param name="project">*</Param>'), 404, "no project"),
        (command('<File part="lost"/>'), 400, "no part 'lost'"),
        (command('<File source="dms" key="1"/>'), 400, "has no source"),
        (command("<File>not base64</File>"), 400, "base64"),
        (command("<File>data:text/plain;base64,SGVsbG8=</File>"), 400, "not base64"),
        (command("<File>SGVsbG8=é</File>"), 400, "not base64"),
        (f'<o:Command xmlns:o="{NAMESPACE}"><CmdName/></o:Command>', 400, "<CmdName> is in the wrong namespace"),
        (command(f"<Content>{'<a>' * 300}{'</a>' * 300}</Content>"), 413, "command-depth"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]>' + command("<Content><a>&e;</a></Content>"), 400, "entities"),
        ('<!DOCTYPE a SYSTEM "a.dtd">' + command("<Content><a>&ours;</a></Content>"), 400, "entities"),
        (f"<Commands>{command('')}{command('', 'nothing')}</Commands>", 400, "Command 2"),
        (command("<Param/>" * 500_000), 400, "<Param> needs the attribute 'name'"),
        (f"<Commands>{command('') * 200}\n<Command/></Commands>", 400, "Line 2"),
        (command('<Param name="mode">sync</Param>' * 1001), 413, "1,000 parameters"),
        (command(f'<Param name="key">{"k" * (2 << 20)}</Param>'), 413, "1,048,576 bytes"),
        (command(f'<File name="{"n" * (2 << 20)}"/>'), 413, "1,048,576 bytes"),
        (command("", attributes="".join(f' xmlns:a{n}="urn:a"' for n in range(101))), 413, "namespaces"),
        (f"<!DOCTYPE a [{'<!ELEMENT a ANY>' * 20_000}]>{command('')}", 413, "DOCTYPE"),
        (command("", "probe" * 100_000), 400, "Choose from"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_bad_command_is_refused_with_its_cause(cluster, body, status, words):
    answer = send(cluster, body)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert words in answer.json()["detail"] and len(answer.content) < 20_000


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


def test_a_file_is_named_both_for_curl_and_exactly(cluster):
    answer = cluster.http.post("/v1/flows/probe", files={"file": ("Maß 5%.txt", b"a")}, headers={"Accept": "*/*"})
    exact = "filename*=utf-8''Ma%C3%9F%205%25.txt"
    assert answer.headers["content-disposition"] == f'attachment; filename="Ma_ 5_.txt"; {exact}'


def test_an_unfinished_job_offers_no_empty_zip(cluster):
    job = cluster.run("probe", ("a.txt", b"a"), sleep=600, mode="async")
    assert cluster.http.get(f"/v1/jobs/{job['id']}/files").status_code == 409
    cluster.steer(job, "cancel")


def test_a_token_is_required(cluster):
    assert cluster.http.get("/v1/jobs", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert cluster.http.get("/healthz", headers={"Authorization": ""}).status_code == 200


@given(st.lists(st.text()), st.sampled_from(["", "{cmd_id}/{name}.{ext}", "../{n}", "/{name}"]), st.text())
def test_result_names_are_distinct_and_stay_in_their_folder(names, pattern, cmd_id):
    made = result_names(names, pattern, "id", cmd_id)
    assert len({name.casefold() for name in made}) == len(names)
    assert not {step for name in made for step in name.split("/")} & {"", ".", ".."}
