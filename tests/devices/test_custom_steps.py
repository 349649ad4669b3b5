"""An administrator's own code: as a stage, as a hook, and as a plug-in function."""

import os
import subprocess

import pytest

from tests.cluster import OAKGALL, Cluster

STEPS = """
def append(document, params, work):
    text = work.path(document.file).read_bytes() + params.get("text", "+").encode()
    return document.derive(document.name, work.keep(text), long=len(text) > 3)

def broken(document, params, work):
    if document.name == "path":
        raise ValueError(f"{work.path(document.file)} is not {work.scratch / 'expected.txt'}")
    return document.with_facts(score=float("nan")) if document.name == "nan" else 1 / 0
"""
PLUG_IN = """
from oakgall.model.function import Function, Operation, Params, Secret, Survey

class Key(Params, frozen=True):
    word: Secret = ""

def shout(document, params, work):
    return document.derive(document.name, work.keep(work.path(document.file).read_bytes().upper()))

def unlock(document, params, work):
    assert params.word[::-1] == "emases nepo", "locked"
    return document

FUNCTION = Function("loud", (Operation("shout", "loud:shout"), Operation("unlock", "loud:unlock", Key)))
ABSENT = Function("absent", (Operation("need", "loud:shout"),), lambda _: Survey("", missing="apt install it"))
"""
TOPOLOGY = """
devices: {own: {function: custom}, loud: {function: loud}, absent: {function: absent}}
flows:
  staged:
    params: {text: "!"}
    stages:
      - {call: "steps:append", with: {text: $text}, gives: {long: false}}
      - {run: shout, when: long}
  hooked: [{run: shout, before: "steps:append", after: "steps.py:append"}]
  broken: [{call: "steps:broken"}]
  needy: [{run: need}]
  locked: {params: {word: {}}, stages: [{run: unlock, with: {word: $word}}]}
"""


def install(site, code, entry_points):
    (metadata := site / "loud-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: loud\nVersion: 1")
    (metadata / "entry_points.txt").write_text(f"[oakgall.functions]\n{entry_points}")
    (site / "loud.py").write_text(code)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "steps.py").write_text(STEPS)
    install(folder / "site", PLUG_IN, "loud = loud:FUNCTION\nabsent = loud:ABSENT")
    with Cluster(folder, TOPOLOGY, env={"PYTHONPATH": str(folder / "site")}) as running:
        yield running


def test_a_function_is_a_stage_whose_facts_rules_can_test(own):
    job = own.run("staged", ("a", b"a"), ("b", b"bcd"), text="?")
    assert [own.download(file) for file in job["files"]] == [b"a?", b"BCD?"]


def test_hooks_run_within_the_task_of_their_operation(own):
    job = own.run("hooked", ("a", b"a"))
    assert (own.download(job["files"][0]), len(own.history(job))) == (b"A++", 1)


def test_an_exception_does_not_show_where_the_server_keeps_files(own):
    message = "'path': ValueError: the file is not expected.txt"
    assert own.run("broken", ("path", b"a"))["error"]["message"] == message


def test_an_exception_in_a_step_becomes_the_error_of_the_job(own):
    assert "ZeroDivisionError" in own.run("broken", ("a", b"a"))["error"]["message"]
    assert "facts" in own.run("broken", ("nan", b"a"))["error"]["message"]


def test_a_command_cannot_name_code(own):
    assert own.post("hooked", ("a", b"a"), **{"@after": "steps:broken"}).status_code == 400


def test_a_missing_program_is_reported_with_what_to_install(own):
    assert own.run("needy", ("a", b"a"))["error"]["remedy"] == "apt install it"
    doctor = own.command("doctor", own.file)
    assert (doctor.returncode, "apt install it" in doctor.stdout) == (1, True)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import absent_library", "No module named 'absent_library'"),
        ("FUNCTION = print", "is not a Function"),
        ("from oakgall.model.function import Function\nFUNCTION = Function('ocr', ())", "that name is taken"),
    ],
)
def test_a_plug_in_that_cannot_be_used_is_named(tmp_path, code, reason):
    install(tmp_path, code, "loud = loud:FUNCTION")
    (file := tmp_path / "topology.yaml").write_text("extends: default")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    check = subprocess.run([OAKGALL, "check", file], env=env, capture_output=True, text=True)
    assert reason in check.stderr and "uninstall the package loud" in check.stderr and "Traceback" not in check.stderr


def test_a_secret_is_erased_at_the_end_and_given_again_for_a_retry(own):
    job = own.run("locked", ("a", b"a"), word="open barley")
    assert job["state"] == "failed"
    assert "erased" in own.steer(job, "retry").json()["detail"]
    own.steer(job, "retry", word="open sesame")
    assert own.settled(job)["state"] == "succeeded"
    kept = b"".join(path.read_bytes() for path in own.folder.rglob("*") if path.is_file())
    assert b"open barley" not in kept and b"open sesame" not in kept
