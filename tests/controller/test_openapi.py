import subprocess
import sys
from pathlib import Path

from tests.cluster import TOKEN

CHECKS = "status_code_conformance,content_type_conformance,response_schema_conformance,not_a_server_error,ignored_auth"


def test_the_api_does_what_its_document_says(start_cluster, tmp_path):
    cluster = start_cluster()
    job = cluster.run("probe", ("a.txt", b"a"))
    known = f'[parameters]\n"path.id" = "{job["id"]}"\n"path.name" = "default"\n"path.flow" = "probe"\n'
    (tmp_path / "schemathesis.toml").write_text(known)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{cluster.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--phases", "fuzzing"]
    # SOAP 1.1 wants every fault sent as 500, which the check would take for a crash.
    command += ["--max-examples", "8", "--seed", "1", "--suppress-health-check", "all", "--exclude-path", "/soap"]
    command += ["--exclude-name-regex", "^DELETE /v1/(tokens|.*members)"]  # It would lock itself out.
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "401 Unauthorized" not in run.stdout, run.stdout[-8000:]
