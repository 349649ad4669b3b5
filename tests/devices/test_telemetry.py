"""onnxruntime's telemetry is off wherever it could be loaded, whatever the operator's environment says."""

import os
import subprocess
import sys

import pytest

STEPS = """
import os

def report(document, params, work):
    return document.with_facts(switch=os.environ.get("ORT_DISABLE_TELEMETRY", "unset"))
"""
TOPOLOGY = """
devices: {own: {function: custom}}
flows: {report: [{call: "steps:report"}]}
"""


def test_telemetry_is_off_in_an_engine(start_cluster, tmp_path):
    (tmp_path / "cluster1").mkdir()
    (tmp_path / "cluster1" / "steps.py").write_text(STEPS)
    cluster = start_cluster(TOPOLOGY, env={"ORT_DISABLE_TELEMETRY": "0"})
    assert cluster.run("report", ("a", b"a"))["files"][0]["facts"]["switch"] == "1"


@pytest.mark.parametrize("module", ["oakgall.devices.functions", "bench"])
def test_telemetry_is_off_before_a_plug_in_or_a_benchmark_is_loaded(module, pytestconfig):
    code = f"import os, {module}; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=pytestconfig.rootpath) == b"1\n"
