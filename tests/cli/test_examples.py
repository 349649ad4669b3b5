"""The examples in the manual's pages on commands, access and the console work, in their order."""

from tests.manual import run_examples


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
