"""Schemathesis checks every route against the OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from tests.cluster import TOKEN

CHECKS = "status_code_conformance,content_type_conformance,response_schema_conformance,not_a_server_error,ignored_auth"
# SOAP 1.1 wants every fault sent as 500. A real crash shows in the log.
SOAP_FAULTS = """
[[operations]]
include-path = "/soap"
checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "500"]
"""


def test_the_api_does_what_its_document_says(start_cluster, tmp_path):
    cluster = start_cluster()
    job = cluster.run("probe", ("a.txt", b"a"))
    known = {"id": job["id"], "name": "default", "flow": "probe"}
    token = cluster.http.post("/v1/tokens", json={"requester": "admin", "project": "*"}).json()
    known["token"] = token["id"]  # Any but its own, or it would lock itself out.
    settings = "[parameters]\n" + "".join(f'"path.{name}" = "{value}"\n' for name, value in known.items())
    (tmp_path / "schemathesis.toml").write_text(settings + SOAP_FAULTS)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{cluster.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--phases", "fuzzing"]
    command += ["--max-examples", "8", "--seed", "1", "--suppress-health-check", "all"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "401 Unauthorized" not in run.stdout, run.stdout[-8000:]
    assert "a request failed" not in cluster.log()
