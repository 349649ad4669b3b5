"""The examples in the manual's pages on commands, access and the console work, in their order."""

import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run_examples(page, cluster, folder):
    env = cluster.env | {"OAKGALL_URL": cluster.url, "PATH": f"{Path(sys.executable).parent}:{cluster.env['PATH']}"}
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S):
        program = ["bash", "-eu"] if language == "sh" else [sys.executable]
        run = subprocess.run([*program, "-c", code], cwd=folder, env=env, capture_output=True, text=True)
        assert run.returncode == 0, code + run.stderr


def test_commands(cluster, tmp_path):
    run_examples("commands.md", cluster, tmp_path)
    assert "Dear Ada" in (tmp_path / "texts/note.txt").read_text()
    assert (tmp_path / "archive/2026/note.pdf").exists()


def test_access(cluster, tmp_path):
    (tmp_path / "order.txt").write_text("One order")
    run_examples("access.md", cluster, tmp_path)
    assert [job["requester"] for job in cluster.http.get("/v1/jobs?project=invoices").json()] == ["erp"]


def test_the_console(cluster, tmp_path):
    run_examples("console.md", cluster, tmp_path)
    token = (tmp_path / "oakgall.token").read_text().strip()
    assert "oakgall_queue_depth" in cluster.http.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
