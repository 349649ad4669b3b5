"""No text that a caller can send, in any place of any route, makes the controller fail, on either database."""

import json
import random
import re
from urllib.parse import quote

import msgspec
import pytest

from oakgall.controller.routes import ROUTES
from oakgall.model.command import JOB_PARAMETERS
from tests.cluster import Cluster

TOPOLOGY = """
sources: {docs: {type: folder, path: .}}
targets: {out: {type: folder, path: ./out}}
extends: default
flows: {checked: [{run: review}]}
"""
TEXTS = [
    b"a\0b",
    b"\xed\xa0\x80",  # Half of a surrogate pair.
    b"M\xfcller",
    "\x01\r\n\ufffe%_\\'\"{x}\U0001f600".encode(),
    "²".encode(),
    b"9" * 5000,
    b"9" * 19,
    b"-1e999",
    random.Random(1).randbytes(2000).hex().encode(),  # Too long for an index of PostgreSQL, even when compressed.
]
COMMAND = "<Command><CmdName>probe</CmdName></Command>"
WINDOW = {"days": ["mon"], "start": "00:00", "end": "24:00"}
PAGE = {"number": 1, "text": "a", "corrections": [{"word": 0, "text": "a"}]}
BODIES = {
    "grant_role": {"role": "viewer"},
    "issue_token": {"requester": "ada", "project": "default", "role": "viewer", "label": "a", "days": 1},
    "put_windows": {"timezone": "UTC", "windows": [WINDOW], "flows": ["ocr"]},
    "put_timetable": {"cron": "0 0 1 1 *", "timezone": "UTC", "command": COMMAND},
    "save_review_draft": {"pages": [PAGE]},
    "reject_review": {"reason": "a"},
    "sign_in": {"token": "a"},
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, database_options):
    with Cluster(tmp_path_factory.mktemp("texts"), TOPOLOGY, database_options()) as running:
        running.http.headers["Oakgall-Console"] = "1"
        yield running


@pytest.fixture
def send(cluster):
    """Sends a request. The test fails at its end if any answer, or the log, shows a failure of the controller."""
    failures = []

    def request(method, url, **options):
        answer = cluster.http.request(method, url, **options)
        if answer.status_code >= 500 and not (url == "/soap" and "soap:Client" in answer.text):
            failures.append(f"{method} {url[:200]} {str(options)[:200]}: {answer.text[:300]}")
        return answer

    yield request
    assert failures == []
    assert '"level": "error"' not in cluster.log()


def with_each_value_replaced(value, text):
    """JSON texts in which one string or number after another is the odd text."""
    valid = json.dumps(value).encode()
    for match in re.finditer(rb'(?<=: )("[^"]*"|\d+)|(?<=\[)"[^"]*"', valid):
        quoted = json.dumps(text.decode(errors="surrogateescape")).encode()
        yield valid[: match.start()] + (quoted if match[0].startswith(b'"') else text) + valid[match.end() :]


def test_paths_queries_and_json_bodies(cluster, send):
    job = cluster.run("checked", ("a.txt", b"a"))
    review = cluster.http.post("/v1/reviews/claim").json()
    valid = {"name": "default", "flow": "probe", "source": "docs", "page": "1"}
    for route in ROUTES:
        names = re.findall(r"{(\w+)", route.path)
        pattern = route.path.replace(":path", "")
        values = dict.fromkeys(names, "a") | valid | {"id": (review if "/reviews" in pattern else job)["id"]}
        body = BODIES.get(route.handler.__name__, {})
        queries = [field.encode_name for field in msgspec.structs.fields(route.query)] if route.query else []
        if pattern.startswith("/console"):
            queries += "project", "q", "flow", "before", "skip"
        for text in TEXTS:
            for name in names:
                send(route.method, pattern.format_map(values | {name: quote(text, safe="")}), json=body or None)
            for name in queries:
                send(route.method, f"{pattern.format_map(values)}?{name}={quote(text)}")
            for content in with_each_value_replaced(body, text):
                send(route.method, pattern.format_map(values), content=content)


def test_the_parameters_and_names_of_a_form(cluster, send):
    def post(flow, name, value, filename=b"a.txt", **params):
        field = b'--x\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n' % (name, value)
        file = b'--x\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n\r\na\r\n--x--' % filename
        headers = {"Content-Type": "multipart/form-data; boundary=x"}
        send("POST", f"/v1/flows/{flow}", content=field + file, headers=headers, params=params)

    for text in TEXTS:
        for name in "cmd_id", "sleep", *sorted(JOB_PARAMETERS - {"key"}):
            post("probe", name.encode(), text)
        post("probe", text, b"a")
        post("probe", b"cache", b"use", filename=text, deliver="out")
        post("probe", b"key", text, source="docs")
        post("convert", b"password", text, mode="async")
        post("checked", b"mode", b"sync", filename=text)


def test_the_texts_of_xml_and_soap(send):
    include = '<File><Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:ESCAPED"/></File>'
    items = ['<File name="TEXT">QQ==</File>', '<File source="docs" key="TEXT"/>', '<File part="TEXT"/>', include]
    commands = [
        COMMAND.replace("</Command>", f"<Params><ParamGroup>{item}</ParamGroup></Params></Command>") for item in items
    ]
    commands += COMMAND.replace("probe", "TEXT"), '<Command xmlns="TEXT"/>', "<GetJob><Wait>TEXT</Wait></GetJob>"
    commands += ["<GetFile><Id>TEXT</Id></GetFile>", '<Command xmlns="a}TEXT"/>', "<a:Command/>"]
    envelope = b'<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>%s</s:Body></s:Envelope>'
    for text in [*TEXTS, b"&#0;", b"&#xD800;"]:
        for command in commands:
            body = command.encode().replace(b"TEXT", text).replace(b"ESCAPED", quote(text).encode())
            send("POST", "/v1/commands", content=body)
            send("POST", "/soap", content=envelope % body)
    for charset in (
        "utf-7",
        "punycode",
        "unicode_escape",
        "rot13",
        "utf-16",
        "iso-2022-kr",
        "x-user-defined",
        "x" * 5000,
    ):
        body = COMMAND.replace("</Command>", "<CmdId>+2AA-\\ud800</CmdId></Command>")
        send("POST", "/v1/commands", content=body, headers={"Content-Type": f"text/xml; charset={charset}"})
        send("POST", "/v1/commands", content=f'<?xml version="1.0" encoding="{charset}"?>{body}')


def test_headers(cluster, send):
    href = cluster.run("probe", ("a.txt", b"a"))["files"][0]["href"]
    beginnings = {"Accept": b"*/*;q=", "Range": b"bytes=0-", "Host": b"a:", "Cookie": b"", "If-None-Match": b""}
    for text in (text for text in TEXTS if min(text) >= 32):
        for header, beginning in beginnings.items():
            for path in href, "/soap", "/v1/jobs?limit=1", "/":
                send("GET", path, headers={header: beginning + text})
        send("GET", "/", headers={"Authorization": b"Bearer " + text})
        send("POST", "/v1/flows/probe", headers={"Content-Type": b"multipart/form-data; boundary=" + text})
    send("POST", "/console/session", content=b'{"deep":' + b"[" * 4000)
