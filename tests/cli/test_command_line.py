"""The `oakgall` command, run as its users run it."""

import json
import os
import pty
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pymupdf
import pytest

from tests.cluster import OAKGALL, Cluster
from tests.paths import ROOT


def test_a_folder_keeps_its_shape_and_no_input_is_overwritten(cluster, tmp_path):
    for name in "a10.txt", "a2.txt", "sub/b.txt", ".hidden":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    for suffix in "", "-2":
        run = cluster.command("run", "probe", ".", "-o", "out", cwd=tmp_path)
        assert run.stdout.split() == [f"out/{name}{suffix}.txt" for name in ("a2", "a10", "sub/b")]
    assert cluster.command("run", "probe", "a2.txt", cwd=tmp_path).stdout == "a2-2.txt\n"


def test_equal_names_in_different_subfolders_stay_and_a_failed_file_is_named_by_its_path(cluster, tmp_path):
    for name, text in {"a/x.txt": "one", "b/x.txt": "two", "b/Thumbs.db": "", "c/x.txt": "%PDF-1.7 cut"}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    (tmp_path / "in/a/loop").symlink_to("..")
    run = cluster.command("run", "convert", "in", "-o", "out", cwd=tmp_path)
    assert (run.returncode, run.stdout.split()) == (1, ["out/a/x.pdf", "out/b/x.pdf"])
    assert "in/c/x.txt: " in run.stderr


def test_what_is_not_a_file_in_a_folder_is_refused_by_name(cluster, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    run = cluster.command("run", "probe", ".", "-o", "out", cwd=tmp_path)
    assert (run.returncode, "pipe is a broken link, or not a regular file" in run.stderr) == (2, True)


def test_the_results_of_an_async_job_are_saved_later(cluster, tmp_path):
    job = cluster.run("probe", ("a.txt", b"later"), mode="async", sleep=0.1)
    assert cluster.command("jobs", "save", job["id"], cwd=tmp_path).stdout == "a.txt\n"
    assert (tmp_path / "a.txt").read_text() == "later"
    assert "no such route" in cluster.command("jobs", "--url", f"{cluster.url}/else", "show", job["id"]).stderr


def test_rich_is_loaded_only_to_draw_the_bar_on_a_terminal(cluster):
    env = cluster.env | {"OAKGALL_URL": cluster.url, "PYTHONPROFILEIMPORTTIME": "1", "TERM": "xterm"}
    imports = subprocess.run([OAKGALL, "run", "probe"], env=env, capture_output=True, text=True, check=True).stderr
    assert " httpx\n" in imports and " rich" not in imports
    screen, terminal = pty.openpty()
    subprocess.run([OAKGALL, "run", "probe"], env=env | {"PYTHONPROFILEIMPORTTIME": ""}, stderr=terminal, check=True)
    assert "━" in os.read(screen, 4096).decode(errors="ignore")
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("run ty", ["typeset"]), ("run render a.pdf -p form", ["format=jpeg", "format=png", "format=webp"])],
)
def test_the_shell_completes_flows_and_parameters(typed, offered):
    words = {"COMP_WORDS": f"oakgall {typed}", "COMP_CWORD": str(len(typed.split()))}
    env = os.environ | words | {"_OAKGALL_COMPLETE": "complete_bash", "OAKGALL_URL": ""}
    assert subprocess.run([OAKGALL], env=env, capture_output=True, text=True).stdout.split() == offered


def test_exit_codes_say_whose_fault_it_was(cluster, tmp_path):
    (tmp_path / "empty.pdf").touch()
    failed = cluster.command("run", "render", "empty.pdf", cwd=tmp_path)
    assert (failed.returncode, "empty" in failed.stderr) == (1, True)
    assert cluster.command("run", "probe", "-p", "slep=1").returncode == 2
    assert cluster.command("jobs", "--url", "http://127.0.0.1:0").returncode == 3


def test_a_wrong_address_or_file_is_explained_in_plain_words(cluster, tmp_path):
    up = cluster.command("up", "--http", "localhost", "--data", tmp_path)
    assert "Cannot listen on localhost: it is not a host and port." in up.stderr
    (tmp_path / "windows.json").write_text('{"windows":\nnone}')
    assert "Correct line 2." in cluster.command("project", "windows", "default", tmp_path / "windows.json").stderr


def test_a_command_is_submitted_listed_and_shown(cluster, tmp_path):
    (tmp_path / "c.xml").write_text("<Command><CmdName>probe</CmdName><CmdId>[red]cli</CmdId></Command>")
    key, state = cluster.command("submit", tmp_path / "c.xml").stdout.split()
    assert state == "succeeded"
    assert "[red]cli" in cluster.command("jobs", "--cmd-id", "[red]cli").stdout
    assert json.loads(cluster.command("jobs", "show", key, "--json").stdout)["stages"][0]["device"] == "health/probe"
    assert "│     └─ ocr" in cluster.command("tree").stdout
    assert "pdfa-2b" in cluster.command("flows").stdout


def test_the_command_line_finds_the_token_that_the_server_made(tmp_path):
    with Cluster(tmp_path, env={"OAKGALL_TOKEN": "", "OAKGALL_URL": ""}) as cluster:
        assert (cluster.data / "token").stat().st_mode & 0o077 == 0
        assert subprocess.run([OAKGALL, "jobs", "--json"], env=cluster.env, capture_output=True).stdout == b"[]\n"


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    uv, source, venv = Path(sys.executable).with_name("uv"), tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "tests", "*.egg-info", "build"))
    subprocess.run(
        [uv, "build", "--quiet", "--wheel", "--no-build-isolation", "--python", sys.executable], cwd=source, check=True
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", venv, "--no-deps", *source.glob("dist/*.whl")], check=True)
    shutil.rmtree(source)
    # The libraries are borrowed. Their folder's own .pth files, which lead to the checkout, are not read.
    (next(venv.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    env = {name: value for name, value in os.environ.items() if not name.startswith(("OAKGALL", "PYTHON"))}
    demo = subprocess.run([venv / "bin/oakgall", "demo"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stderr
    assert "scanning/reading/ocr" in demo.stdout
    typeset, read = (
        pymupdf.open(tmp_path / f"oakgall-demo/{name}.pdf")[0] for name in ("invoice", "invoice-searchable")
    )
    words = set(typeset.get_text().split())
    assert len(words & set(read.get_text().split())) > 0.6 * len(words)
