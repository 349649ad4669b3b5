import subprocess

from tests.paths import ROOT


def test_the_stubs_are_not_stale(tmp_path):
    subprocess.run([ROOT / "scripts/stubs", tmp_path], check=True)
    fresh = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert fresh == {path.name: path.read_text() for path in (ROOT / "proto").glob("*_pb2*")}
