"""Runs the manual's examples against a cluster, as a reader would."""

import re
import subprocess
import sys
from pathlib import Path

from tests.paths import DOCS


def examples(page, *languages):
    return [each for each in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S) if each[0] in languages]


def run_example(code, cluster, folder, language="sh"):
    env = cluster.env | {"OAKGALL_URL": cluster.url, "PATH": f"{Path(sys.executable).parent}:{cluster.env['PATH']}"}
    program = ["bash", "-eu"] if language == "sh" else [sys.executable]
    run = subprocess.run([*program, "-c", code], cwd=folder, env=env, capture_output=True, text=True)
    assert run.returncode == 0, code + run.stderr


def run_examples(page, cluster, folder):
    for language, code in examples(DOCS / page, "sh", "python"):
        run_example(code, cluster, folder, language)
