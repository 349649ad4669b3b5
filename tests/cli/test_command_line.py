import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pymupdf

from tests.cluster import OAKGALL, Cluster

ROOT = Path(__file__).parents[2]


def test_a_folder_keeps_its_shape_and_no_input_is_overwritten(cluster, tmp_path):
    for name in "a10.txt", "a2.txt", "sub/b.txt", ".hidden":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    for suffix in "", "-2":
        run = cluster.command("run", "probe", ".", "-o", "out", cwd=tmp_path)
        assert run.stdout.split() == [f"out/{name}{suffix}.txt" for name in ("a2", "a10", "sub/b")]
    assert cluster.command("run", "probe", "a2.txt", cwd=tmp_path).stdout == "a2-2.txt\n"


def test_exit_codes_say_whose_fault_it_was(cluster, tmp_path):
    (tmp_path / "empty.pdf").touch()
    failed = cluster.command("run", "render", "empty.pdf", cwd=tmp_path)
    assert (failed.returncode, "empty" in failed.stderr) == (1, True)
    assert cluster.command("run", "probe", "-p", "slep=1").returncode == 2
    assert cluster.command("jobs", "--url", "http://127.0.0.1:0").returncode == 3


def test_a_command_is_submitted_listed_and_shown(cluster, tmp_path):
    (tmp_path / "c.xml").write_text("<Command><CmdName>probe</CmdName><CmdId>[red]cli</CmdId></Command>")
    key, state = cluster.command("submit", tmp_path / "c.xml").stdout.split()
    assert state == "succeeded"
    assert "[red]cli" in cluster.command("jobs", "--cmd-id", "[red]cli").stdout
    assert json.loads(cluster.command("jobs", "show", key, "--json").stdout)["stages"][0]["device"] == "health/probe"
    assert "│     └─ ocr" in cluster.command("tree").stdout
    assert "pdfa-2b" in cluster.command("flows").stdout


def test_the_command_line_finds_the_token_that_the_server_made(tmp_path):
    with Cluster(tmp_path, env={"OAKGALL_TOKEN": ""}) as cluster:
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
