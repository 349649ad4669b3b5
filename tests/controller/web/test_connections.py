"""Clients that are silent, slow or too many neither keep others out nor hold the controller's resources for long."""

import json
import re
import resource
import socket
import ssl
import subprocess
from contextlib import ExitStack
from http.client import HTTPResponse

import psutil
import pytest

from tests.cluster import PROBE_ONLY, TOKEN, Cluster, eventually, free_port
from tests.nginx import make_certificate

AUTHORIZED = f"Host: test\r\nAuthorization: Bearer {TOKEN}\r\nAccept: application/json\r\n"
UPLOAD = (
    f"POST /v1/flows/probe HTTP/1.1\r\n{AUTHORIZED}Content-Type: multipart/form-data; boundary=x\r\n"
    'Content-Length: 9000000\r\n\r\n--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
)
SIGN_IN = "POST /console/session HTTP/1.1\r\nOakgall-Console: 1\r\nContent-Length: 100\r\n\r\n{"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("impatient"), PROBE_ONLY, ["--http-timeout", "2"]) as running:
        yield running


@pytest.fixture
def connect():
    """Opens a connection to a cluster and sends some text. It stays open until the test ends."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:

        def open_connection(cluster, text="", port=None):
            address = "127.0.0.1", port or cluster.http.base_url.port
            connection = stack.enter_context(socket.create_connection(address, timeout=60))
            connection.sendall(text.encode())
            return connection

        yield open_connection


def answer_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def all_that_comes(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def is_held(cluster, connection):
    held = psutil.Process(cluster.processes["main"].pid).net_connections()
    return connection.getsockname() in [each.raddr for each in held]


def waiting_for(job, token=TOKEN):
    return f"GET /v1/jobs/{job['id']}?wait=600 HTTP/1.1\r\n{AUTHORIZED.replace(TOKEN, token)}\r\n"


def test_connections_without_a_token_keep_no_caller_out(start_cluster, connect):
    cluster = start_cluster(PROBE_ONLY, wrapper=["prlimit", "--nofile=256:1024"])
    controller = psutil.Process(cluster.processes["main"].pid)
    assert controller.rlimit(psutil.RLIMIT_NOFILE) == (1024, 1024)
    job = cluster.run("probe", sleep=600, mode="async")
    patient = connect(cluster, waiting_for(job))

    for beginning in ["", "GET /v1/jobs HTTP/1.1\r\nHost: te", SIGN_IN, "GET /openapi.json HTTP/1.1\r\n\r\n"] * 400:
        connect(cluster, beginning)

    newcomer = connect(cluster, f"POST /v1/flows/probe HTTP/1.1\r\n{AUTHORIZED}\r\n")
    assert answer_on(newcomer)[1]["state"] == "succeeded"
    assert controller.num_fds() < 600
    cluster.steer(job, "cancel")
    assert answer_on(patient)[1]["state"] == "cancelled"
    assert "error" not in cluster.log()


def test_connections_to_the_health_and_tree_ports_keep_no_caller_out(start_cluster, connect):
    health, tree = free_port(), free_port()
    topology = PROBE_ONLY.replace("devices: {", "devices: {far: {function: custom, host: far}, ")
    topology += f"hosts: {{main: {{address: '127.0.0.1:{tree}'}}}}"
    cluster = start_cluster(topology, ["--health", f"127.0.0.1:{health}"], wrapper=["prlimit", "--nofile=256"])
    for port in [health, tree] * 300:
        connect(cluster, port=port)
    eventually(lambda: psutil.Process(cluster.processes["main"].pid).num_fds() < 150)
    assert cluster.run("probe")["state"] == "succeeded"


def test_one_requester_cannot_take_every_connection(start_cluster, connect):
    cluster = start_cluster(PROBE_ONLY, wrapper=["prlimit", "--nofile=256"])
    order = {"requester": "greedy", "project": "default", "role": "viewer"}
    token = cluster.http.post("/v1/tokens", json=order).json()["token"]
    job = cluster.run("probe", sleep=600, mode="async")
    waiting = [connect(cluster, waiting_for(job, token)) for _ in range(70)]

    status, refusal = answer_on(waiting[-1])
    assert (status, refusal["code"]) == (429, "too-many-requests")
    assert cluster.run("probe")["state"] == "succeeded"
    cluster.steer(job, "cancel")
    assert [answer_on(connection)[0] for connection in waiting[:60]] == [200] * 60
    assert answer_on(connect(cluster, waiting_for(job, token)))[0] == 200


def test_a_client_that_stalls_is_cut_off_and_one_that_waits_is_not(impatient, connect):
    job = impatient.run("probe", sleep=600, mode="async")
    patient = connect(impatient, waiting_for(job))
    result = impatient.run("probe", ("large.bin", bytes(30 << 20)))["files"][0]
    deaf = connect(impatient, f"GET {result['href']} HTTP/1.1\r\n{AUTHORIZED}\r\n")
    silent = connect(impatient)
    stalled = [connect(impatient, text) for text in ("GET /heal", SIGN_IN, UPLOAD + "a" * (2 << 20))]

    assert all_that_comes(silent) == b""
    for connection in stalled:
        status, refusal = answer_on(connection)
        assert (status, refusal["code"], all_that_comes(connection)) == (408, "request-timeout", b"")
    eventually(lambda: not is_held(impatient, deaf))
    controller = psutil.Process(impatient.processes["main"].pid)
    # The store names its files, the half-uploaded one too, in hexadecimal.
    eventually(lambda: not [file for file in controller.open_files() if re.search("/[0-9a-f]{32,}$", file.path)])
    impatient.steer(job, "cancel")
    assert answer_on(patient)[1]["state"] == "cancelled"


def test_a_download_that_is_broken_off_leaves_no_file_open(impatient, connect):
    job = impatient.run("probe", ("large.bin", bytes(40 << 20)))
    [file] = job["files"]
    soap = (
        '<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body>'
        f"<GetFile><Id>{job['id']}</Id><Name>large.bin</Name></GetFile></Body></Envelope>"
    )
    for request in (
        f"GET {file['href']} HTTP/1.1\r\n{AUTHORIZED}\r\n",
        f"GET /v1/jobs/{job['id']}/files HTTP/1.1\r\n{AUTHORIZED}\r\n",
        f"POST /soap HTTP/1.1\r\n{AUTHORIZED}Content-Length: {len(soap)}\r\n\r\n{soap}",
    ):
        with connect(impatient, request) as connection, connection.makefile("rb") as stream:
            assert len(stream.read(100_000)) == 100_000

    controller = psutil.Process(impatient.processes["main"].pid)
    eventually(lambda: not any(file["sha256"] in each.path for each in controller.open_files()), seconds=20)


def test_a_client_that_stalls_in_tls_is_cut_off(start_cluster, connect, tmp_path):
    certificate, key = make_certificate(tmp_path)
    cluster = start_cluster(PROBE_ONLY, ["--tls-certificate", certificate, "--tls-key", key, "--http-timeout", "2"])
    in_handshake, context = connect(cluster, "\x16\x03"), ssl.create_default_context(cafile=certificate)
    with context.wrap_socket(connect(cluster), server_hostname="127.0.0.1") as uploading:
        uploading.sendall(UPLOAD.encode())
        assert (answer_on(uploading)[0], all_that_comes(in_handshake)) == (408, b"")
        eventually(lambda: not is_held(cluster, uploading))
    assert "error" not in cluster.log()


def test_headers_that_trickle_in_do_not_put_off_the_deadline(impatient, connect):
    connection = connect(impatient, "GET /healthz HTTP/1.1\r\nLong: ")
    connection.settimeout(0.1)

    def refused():
        try:
            return connection.recv(12) == b"HTTP/1.1 408"
        except TimeoutError:
            connection.sendall(b"a")

    eventually(refused)


def test_a_slow_upload_may_take_longer_than_the_timeout(impatient, tmp_path):
    (tmp_path / "slow.bin").write_bytes(bytes(600_000))
    job = json.loads(curl(impatient, "--limit-rate", "150k", "-F", f"file=@{tmp_path}/slow.bin"))
    assert job["files"][0]["size"] == 600_000


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"GET /healthz?{'a' * 70_000} HTTP/1.1\r\n\r\n", 431),
        (f"GET /healthz HTTP/1.1\r\nEndless: {'a' * 65_520}", 431),
        ("GET /healthz HTTP/1.1\r\n" + "A: b\r\n" * 300, 431),
        ("CONNECT test:1 HTTP/1.1\r\n\r\n", 400),
        ("GET /\0 HTTP/1.1\r\n\r\n", 400),
        (f"POST /v1/commands HTTP/1.1\r\nContent-Length: {'9' * 5000}\r\n\r\n", 400),
        (f"POST /v1/commands HTTP/1.1\r\n{AUTHORIZED}Transfer-Encoding: chunked\r\n\r\nno size\r\n", 400),
        (SIGN_IN.replace("100", "1000000"), 413),
    ],
    ids=range(8),
)
def test_a_request_that_is_too_large_or_not_http_is_refused_at_once(impatient, connect, text, status):
    assert answer_on(connect(impatient, text))[1]["status"] == status


def test_only_a_few_pipelined_requests_are_held(impatient, connect):
    answers = all_that_comes(connect(impatient, "GET /healthz HTTP/1.1\r\n\r\n" * 100))
    assert answers.count(b"200 OK") == 17
    assert answers.count(b"connection: close") == 1  # Which tells the client to send the others again.


def curl(cluster, *arguments):
    headers = "-H", f"Authorization: Bearer {TOKEN}", "-H", "Accept: application/json"
    return subprocess.check_output(["curl", "-sS", *headers, f"{cluster.url}/v1/flows/probe", *arguments], text=True)


@pytest.mark.parametrize("header", ["Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"])
def test_an_offer_of_http2_loses_no_body(impatient, tmp_path, header):
    assert json.loads(curl(impatient, "--http2", "-H", header, "-d", "priority=7"))["priority"] == 7
    (tmp_path / "a.bin").write_bytes(bytes(3_000_000))
    job = json.loads(curl(impatient, "--http2", "-H", header, "-F", f"file=@{tmp_path}/a.bin"))
    assert job["files"][0]["size"] == 3_000_000
