"""The HTTP and SOAP routes, as the standard clients of Java and .NET see them."""

import hashlib
import json
import subprocess
from pathlib import Path

import pytest

from tests.cluster import TOKEN

HERE = Path(__file__).parent
JAX_WS = "/usr/share/java/jaxws-rt.jar"
# Line ends at both ends of a file are what MIME readers tend to lose.
CONTENTS = {"small": b"\r\nsmall\n", "large": b"\r\n" + bytes(range(256)) * 12_000 + b"\r\n"}


def run(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(params=CONTENTS)
def file(request, tmp_path):
    (path := tmp_path / "sent.bin").write_bytes(CONTENTS[request.param])
    return path


@pytest.fixture(scope="module")
def java_soap_classes(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wsimport")
    run("wsimport", "-quiet", "-Xnocompile", "-p", "oakgall", "-s", folder, "-d", folder, f"{cluster.url}/soap?wsdl")
    run("javac", "-cp", JAX_WS, "-d", folder, *folder.glob("oakgall/*.java"), HERE / "SoapRoundTrip.java")
    return f"{folder}:{JAX_WS}"


def test_javas_http_client_loses_no_body_by_offering_http2(cluster, file):
    answers = run("java", HERE / "HttpForms.java", cluster.url, TOKEN, file)
    form, command, chunked, announced = map(json.loads, answers.splitlines())
    assert (form["priority"], command["cmd_id"]) == (7, "Grüße")
    sent = hashlib.sha256(file.read_bytes()).hexdigest()
    assert [job["files"][0]["sha256"] for job in (chunked, announced)] == [sent, sent]


@pytest.mark.parametrize("mtom", ["true", "false"])
def test_a_client_that_wsimport_made_sends_and_fetches_a_file(java_soap_classes, file, mtom):
    fetched = file.with_name("fetched.bin")
    printed = run("java", "-cp", java_soap_classes, "SoapRoundTrip", TOKEN, mtom, file, fetched)
    assert printed.split() == ["succeeded", "unknown-flow"]
    assert fetched.read_bytes() == file.read_bytes()


def test_dotnets_mtom_reader_gets_a_file_whole(cluster, file):
    program, fetched = file.with_name("MtomDownload.exe"), file.with_name("fetched.bin")
    run("mcs", "-r:System.Runtime.Serialization", f"-out:{program}", HERE / "MtomDownload.cs")
    run("mono", program, cluster.url, TOKEN, cluster.run("probe", file)["id"], fetched)
    assert fetched.read_bytes() == file.read_bytes()
