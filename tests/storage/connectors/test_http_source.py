import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oakgall.model.failure import Fault
from oakgall.model.limits import Limits


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.asked, self.knows_head = {}, [], True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.command, self.path, self.headers["X-Token"]))
        status, headers, body = self.server.answers.get(self.path, (404, {}, b""))
        self.send_response(status if self.command == "GET" or self.server.knows_head else 405)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def service(carrier):
    with Service() as server:
        carrier.source(type="http", url=f"{server.url}/docs/{{key}}", headers={"X-Token": "hush"})
        yield server
        server.shutdown()


def test_headers_tell_the_version_name_and_wishes_without_a_download(service, carrier):
    disposition = "attachment; filename*=UTF-8''..%2FGr%C3%BC%C3%9Fe.docx"
    headers = {"ETag": '"v7"', "Content-Disposition": disposition, "Oakgall-Renditions": "thumbnail"}
    service.answers["/docs/1"] = 200, headers, b"content"
    told = carrier.ask("identify", "1")
    assert (told.name, told.facts["version"], told.facts["wanted"]) == ("Grüße.docx", "v7", "thumbnail")
    assert service.asked == [("HEAD", "/docs/1", "hush")]
    assert carrier.content("1") == b"content"


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ("filename=\"EURO.pdf\"; filename*=UTF-8''%E2%82%AC.pdf", "€.pdf"),
        ("FILENAME*=utf-8'de'%E2%82%AC.pdf; filename=EURO.pdf", "€.pdf"),
        ("filename=u.pdf; filename*=ISO-8859-1''%FC.pdf", "ü.pdf"),
        ("filename*=windows-1252''%80.pdf", "€.pdf"),
        ("filename*=UTF8''%C3%BC.pdf", "ü.pdf"),
        ("filename*=UTF-8''%FC.pdf; filename=plain.pdf", "plain.pdf"),
        ("filename*=utf-7''+2AA-.pdf; filename=plain.pdf", "plain.pdf"),
        ("filename*=UTF-8''a%00b%0A.pdf", "a_b_.pdf"),
        ("filename=two words.pdf", "two words.pdf"),
        ('filename="=?UTF-8?B?w7wucGRm?="', "ü.pdf"),
        ('filename="=?UTF-7?Q?+2AA-?=.pdf"', "1"),
        ('filename="C:\\scans\\a.pdf"', "a.pdf"),
        ("filename*", "1"),
        ("filename*=a; filename*0=b", "1"),
    ],
)
def test_the_exact_file_name_goes_before_the_plain_one(service, carrier, parameters, name):
    service.answers["/docs/1"] = 200, {"Content-Disposition": f"attachment; {parameters}"}, b"content"
    fetched = carrier.ask("fetch", "1")
    assert (fetched.name, fetched.failure) == (name, None)


def test_only_a_declared_proxy_is_used(service, carrier, monkeypatch):
    with Service() as proxy:
        for variable in ("HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(variable, proxy.url)
        service.answers["/docs/1"] = 200, {}, b"direct"
        proxy.answers[f"{service.url}/docs/1"] = 200, {}, b"relayed"
        assert (carrier.content("1"), proxy.asked) == (b"direct", [])
        carrier.workbench.settings["sources"]["it"]["proxy"] = proxy.url
        assert carrier.content("1") == b"relayed"
        carrier.workbench.settings["sources"]["it"]["proxy"] = "proxy"
        assert carrier.code("1") == "source-refused"
        proxy.shutdown()


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"1"'}, {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}])
@pytest.mark.parametrize("knows_head", [True, False])
def test_without_a_strong_tag_the_bytes_are_the_version(service, carrier, headers, knows_head):
    service.answers["/docs/1"], service.knows_head = (200, headers, b"content"), knows_head
    assert carrier.version("1") == hashlib.sha256(b"content").hexdigest()


@pytest.mark.parametrize(
    ("template", "key", "path"),
    [
        ("/docs/{key}", "a/b c?d#e%2e;", "/docs/a/b%20c%3Fd%23e%252e%3B"),
        ("/docs/{key}/content", "1/delete", "/docs/1%2Fdelete/content"),
        ("/get?id={key}&x=1", "../1&admin=1", "/get?id=..%2F1%26admin%3D1&x=1"),
    ],
)
def test_a_key_stays_text(service, carrier, template, key, path):
    carrier.source(type="http", url=service.url + template)
    service.answers[path] = 200, {}, b"found"
    assert carrier.content(key) == b"found"


@pytest.mark.parametrize("key", ["../admin", "a/../../admin", "..", "/admin", "..\\admin"])
def test_a_key_cannot_climb(service, carrier, key):
    assert (carrier.code(key), service.asked) == ("bad-key", [])


def test_redirects_are_followed_only_where_the_topology_allows(service, carrier):
    service.answers = {
        "/docs/moved": (302, {"Location": "here"}, b""),
        "/docs/here": (200, {}, b"here"),
        "/docs/out": (302, {"Location": "/store/1"}, b""),
        "/docs/loop": (302, {"Location": "loop"}, b""),
        "/store/1": (200, {}, b"stored"),
    }
    assert carrier.content("moved") == b"here"
    assert carrier.code("out") == carrier.code("loop") == "source-refused"
    assert "/store/1" not in [path for _, path, _ in service.asked]
    carrier.workbench.settings["sources"]["it"]["redirects"] = [f"{service.url}/store/"]
    assert carrier.content("out") == b"stored"
    assert service.asked[-1] == ("GET", "/store/1", None)


@pytest.mark.parametrize(("status", "code"), [(404, "missing-key"), (204, "no-file"), (401, "source-refused")])
def test_lasting_answers_fail_at_once(service, carrier, status, code):
    service.answers["/docs/1"] = status, {}, b""
    assert carrier.code("1") == code


@pytest.mark.parametrize("answer", [(503, {}, b""), (429, {}, b""), (200, {"Content-Length": "99"}, b"cut off")])
def test_passing_answers_are_retried(service, carrier, answer):
    service.answers["/docs/1"] = answer
    with pytest.raises(Fault) as caught:
        carrier.ask("fetch", "1")
    assert (caught.value.failure.code, caught.value.failure.blame) == ("source-down", "passing")


def test_the_limit_holds_for_an_answer_of_unknown_length(service, carrier):
    service.answers["/docs/1"] = 200, {}, b"x" * 100
    carrier.workbench.limits = Limits(file_bytes=99)
    assert carrier.code("1") == "limit-exceeded"


def test_a_malformed_secret_is_not_quoted(service, carrier):
    carrier.source(type="http", url=f"{service.url}/{{key}}", headers={"X-Token": "hush\n"})
    failure = carrier.ask("fetch", "1").failure
    assert (failure.code, "hush" in failure.message) == ("source-refused", False)
