"""Where requests to a bucket go, what they carry, and what S3's refusals mean. moto checks no rights, so these tests
have a server of their own, which answers as Amazon's does."""

import base64
import hashlib
import json
import os
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oakgall.model.failure import Fault
from oakgall.model.sources import BucketSettings
from oakgall.storage.s3 import store as s3_store
from oakgall.storage.s3.client import BadSettings, connect

KEYS = {"access-key": "declared-key", "secret-key": "declared-secret"}
EMPTY_LIST = 200, "<ListBucketResult></ListBucketResult>"


def error(status, code, message="Sorry"):
    return status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answers = {"GET": (200, "content"), "HEAD": (404, ""), "PUT": (200, ""), "list": EMPTY_LIST}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append(self)
        answers = self.server.answers
        status, body = answers.get(self.path) or answers["list" if "list-type" in self.path else self.command]
        self.send_response(status)
        for header in {"Content-Length": len(body), "ETag": '"1"', "Last-Modified": self.date_time_string()}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body.encode())

    do_HEAD = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def start_server():
    with ExitStack() as stack:

        def start(tls=None):
            server = stack.enter_context(Server())
            server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def other(start_server):
    """The server that the host's variables name."""
    return start_server()


@pytest.fixture
def set_variables(monkeypatch, other):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", other.url)  # So that no test can reach a real metadata service.
    return lambda **variables: [monkeypatch.setenv(name, value) for name, value in variables.items()]


@pytest.fixture
def server(start_server, set_variables):
    return start_server()


@pytest.fixture
def declare(carrier, tmp_path):
    def declare(**settings):
        place = {"type": "s3", "bucket": "it", "projects": [tmp_path.name], **settings}  # No two tests share a client.
        carrier.source(**place)
        carrier.target(**place)

    return declare


HOSTS_KEYS = {"AWS_ACCESS_KEY_ID": "hosts-key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "hosts-token"}


def test_nothing_of_the_host_goes_with_a_declared_endpoint_and_keys(server, other, set_variables, declare, carrier):
    set_variables(**dict.fromkeys(("AWS_ENDPOINT_URL_S3", "AWS_PROXY_URL", "HTTP_PROXY", "all_proxy"), other.url))
    set_variables(**HOSTS_KEYS, AWS_REGION="hosts-region", AWS_VIRTUAL_HOSTED_STYLE_REQUEST="true")
    set_variables(AWS_SKIP_SIGNATURE="true", AWS_SERVER_SIDE_ENCRYPTION="sse-c", AWS_SSE_CUSTOMER_KEY_BASE64="aG9zdHM=")
    declare(endpoint=server.url, region="declared-region", **KEYS)
    carrier.deliver(("a.pdf", b"x"))
    assert carrier.content("a.pdf") == b"content"
    assert ({each.path for each in server.requests}, other.requests) == ({"/it/a.pdf"}, [])
    for request in server.requests:
        assert "declared-key" in request.headers["Authorization"]
        assert not [word for word in ("hosts-", "encryption") if word in str(request.headers)]
    assert subprocess.check_output(["printenv", "AWS_SESSION_TOKEN"]) == b"hosts-token\n"


@pytest.mark.parametrize("declared", ["keys", "endpoint"])
def test_what_is_left_out_comes_whole_from_the_host(server, other, set_variables, declare, carrier, declared):
    set_variables(**HOSTS_KEYS, AWS_ENDPOINT_URL_S3=(server if declared == "keys" else other).url)
    declare(**(KEYS if declared == "keys" else {"endpoint": server.url}))
    assert carrier.content("a") == b"content"
    [request] = server.requests
    signed = request.headers["Authorization"].split("=")[1].split("/")[0], request.headers["X-Amz-Security-Token"]
    assert signed == (("declared-key", None) if declared == "keys" else ("hosts-key", "hosts-token"))


@pytest.mark.parametrize("setting", ["endpoint", "access-key", "region"])
def test_an_empty_variable_is_not_replaced_by_the_hosts_setting(server, set_variables, declare, carrier, setting):
    set_variables(**HOSTS_KEYS, AWS_ENDPOINT_URL=server.url, BLANK="")
    declare(**{"endpoint": server.url, **KEYS, setting: "${BLANK}"})
    assert f"its {setting} is empty" in carrier.ask("fetch", "a").failure.message
    assert server.requests == []


def test_a_proxy_is_used_where_it_is_declared(server, other, set_variables, declare, carrier, tmp_path):
    declare(endpoint=server.url, proxy=other.url, **{"virtual-hosted": True}, **KEYS)
    carrier.content("a")
    set_variables(**HOSTS_KEYS, AWS_ENDPOINT_URL=server.url, HTTP_PROXY=other.url)
    s3_store.BucketStore("s3://direct", tmp_path).pairing_id()
    set_variables(AWS_PROXY_URL=other.url)
    s3_store.BucketStore("s3://relayed", tmp_path).pairing_id()
    assert [each.path for each in other.requests] == [f"{server.url}/a", f"{server.url}/relayed/cluster"]
    assert [each.path for each in server.requests] == ["/direct/cluster"]


def test_the_machines_role_is_used_unless_that_is_turned_off(server, other, set_variables, declare, carrier):
    role = {"AccessKeyId": "role", "SecretAccessKey": "s", "Token": "roles-token", "Expiration": "2999-01-01T00:00:00Z"}
    other.answers["/latest/meta-data/iam/security-credentials/"] = 200, "name"
    other.answers |= {"PUT": (200, "session"), "GET": (200, json.dumps(role))}
    set_variables(AWS_EC2_METADATA_DISABLED="true")
    declare(endpoint=server.url)
    assert ("has no keys" in carrier.ask("fetch", "a").failure.message, other.requests) == (True, [])
    set_variables(AWS_EC2_METADATA_DISABLED="false")
    carrier.content("a")
    assert server.requests[0].headers["X-Amz-Security-Token"] == "roles-token"


def test_the_machines_role_is_not_offered_to_a_server_that_is_not_amazons(server, monkeypatch):
    monkeypatch.delenv("AWS_METADATA_ENDPOINT")
    with pytest.raises(BadSettings, match="only for Amazon"):  # Making a client sends no request.
        connect(BucketSettings(bucket="it", endpoint=server.url), connect_within=1, answer_within=1, retries=0)


def test_every_put_has_the_checksum_that_object_lock_requires(server, set_variables, declare, carrier, tmp_path):
    declare(endpoint=server.url, **KEYS)
    carrier.deliver(("a.pdf", b"x"))
    set_variables(**HOSTS_KEYS, AWS_ENDPOINT_URL=server.url)
    store = s3_store.BucketStore("s3://it", tmp_path / "store")
    store.sync([store.put(b"x")])
    checksums = [each.headers["X-Amz-Checksum-Sha256"] for each in server.requests if each.command == "PUT"]
    assert checksums == [base64.b64encode(hashlib.sha256(b"x").digest()).decode()] * 2
    for request in server.requests:  # Amazon refuses an x-amz header that is not signed.
        sent = [name.lower() for name in request.headers if name.lower().startswith("x-amz-")]
        assert all(name in request.headers["Authorization"] for name in sent)


@pytest.mark.parametrize(("if_exists", "size"), [("fail", 10), ("replace", 10), ("replace", 6 << 20)])
def test_a_bucket_with_object_lock_takes_deliveries(s3, carrier, if_exists, size):
    name = s3.new_bucket(locked=True)
    carrier.target(**s3.place(name, **{"if-exists": if_exists}))
    carrier.deliver(("a.pdf", b"x" * size))
    assert s3.client(name).head("a.pdf")["size"] == size


DENIED = error(403, "AccessDenied", "arn:aws:iam::1:user/private is not authorized")
WRONG_REGION = error(400, "AuthorizationHeaderMalformed", "the region 'us-east-1' is wrong; expecting 'eu-west-1'")


@pytest.mark.parametrize("operation", ["identify", "fetch"])
@pytest.mark.parametrize(
    ("reading", "listing", "code", "cause"),
    [
        (DENIED, DENIED, "missing-key", "s3:ListBucket"),
        (error(404, "NoSuchKey"), DENIED, "missing-key", "has no 'a'."),
        (DENIED, EMPTY_LIST, "source-refused", "access is denied"),
        (*[error(403, "SignatureDoesNotMatch")] * 2, "source-refused", "SignatureDoesNotMatch"),
        (*[error(301, "PermanentRedirect")] * 2, "source-refused", "another region"),
        (WRONG_REGION, WRONG_REGION, "source-refused", "region"),
    ],
)
def test_a_refusal_names_its_cause(server, declare, carrier, operation, reading, listing, code, cause):
    server.answers |= {"GET": reading, "HEAD": reading, "list": listing}
    declare(endpoint=server.url, **KEYS)
    failure = carrier.ask(operation, "a").failure
    assert (failure.code, cause in failure.message, "private" in failure.message) == (code, True, False)


@pytest.mark.parametrize("answer", [error(301, "PermanentRedirect"), WRONG_REGION])
def test_a_target_in_another_region_says_so(server, declare, carrier, answer):
    server.answers = dict.fromkeys(server.answers, answer)
    declare(endpoint=server.url, **KEYS)
    with pytest.raises(Fault, match=r"refuses: .*region"):
        carrier.deliver(("a.pdf", b"x"))


def test_a_certificate_is_trusted_only_by_ssl_cert_file(start_server, set_variables, declare, carrier, tmp_path):
    names = "-subj /CN=it -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    command = f"openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out it.pem {names}"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "it.pem", tmp_path / "key.pem")
    endpoint = start_server(tls).url.replace("http:", "https:")
    declare(endpoint=endpoint, **KEYS)
    assert "certificate is not trusted" in carrier.ask("fetch", "a").failure.message
    set_variables(SSL_CERT_FILE=str(tmp_path / "it.pem"))
    declare(endpoint=endpoint, prefix="again", **KEYS)
    assert carrier.content("a") == b"content"
