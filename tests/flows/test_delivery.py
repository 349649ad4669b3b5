"""Each result reaches its target once, under one name, whatever kills and retries come between."""

import signal

import pymupdf
import pytest

from tests.cluster import Cluster, eventually
from tests.devices.functions.converter import samples

STEPS = '''
import os, signal, time, uuid
from pathlib import Path

from oakgall.model.failure import Fault

HERE = Path(__file__).parent


def vary(document, params, work):
    """Gives other bytes each time, as an engine does that writes the time into its files."""
    if document.name.startswith("once") and not (cue := HERE / document.name).exists():
        cue.touch()
        raise Fault("damaged", "It fails the first time.")
    return document.derive(document.name, work.keep(uuid.uuid4().bytes))


def post(document, params, work):
    """A side effect, after which the controller dies at once, the first time."""
    log = HERE / f"{document.name}.posted"
    first = not log.exists()
    with log.open("a") as lines:
        lines.write(document.file.sha256 + "\\n")
    if first and document.name.startswith("fatal"):
        os.kill(int((HERE / "controller.pid").read_text()), signal.SIGKILL)
        time.sleep(60)
    return document
'''

TOPOLOGY = """
extends: default
sources:
  in: {type: folder, path: in}
targets:
  keep-both: {type: folder, path: out}
  replace: {type: folder, path: out, if-exists: replace}
  fail: {type: folder, path: out, if-exists: fail}
devices:
  outer:
    flows:
      outer: [{run: inner, per: 1 input}]
    devices:
      inner:
        flows:
          inner: [{call: "steps:vary"}, {call: "steps:post"}]
        devices:
          steps: {function: custom, slots: 1}
flows:
  varying: [{call: "steps:vary"}]
  called: [{call: "steps:vary"}, {call: "steps:post"}]
  hooked: [{call: "steps:vary"}, {run: probe, before: "steps:post"}]
  nested: [{run: outer}]
  twice: [{call: "steps:post"}, {call: "steps:post"}]
  own:
    - {call: "steps:vary"}
    - {run: deliver, with: {deliver: fail, filename: "own/{n}-{name}"}}
    - {run: probe}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("delivery")
    (folder / "steps.py").write_text(STEPS)
    with Cluster(folder, TOPOLOGY) as running:
        yield running


class Order:
    """A job whose inputs come from a folder, so that one can be missing at first."""

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.inputs, self.target = cluster.folder / "in" / name, cluster.folder / "out" / name
        self.inputs.mkdir(parents=True)

    def supply(self, name, content=b"content"):
        (self.inputs / name).parent.mkdir(exist_ok=True)
        (self.inputs / name).write_bytes(content)

    def send(self, flow, names, pattern="", **params):
        if pattern:
            params["filename"] = f"{self.name}/{pattern}"
        group = "".join(f'<Param name="{name}">{value}</Param>' for name, value in params.items())
        group += "".join(f'<File source="in" key="{self.name}/{name}"/>' for name in names)
        command = f"<Command><CmdName>{flow}</CmdName><Params><ParamGroup>{group}</ParamGroup></Params></Command>"
        self.job = self.cluster.http.post("/v1/commands", content=command).json()
        return self.results()

    def retry(self, **form):
        self.cluster.steer(self.job, "retry", **form).raise_for_status()
        self.job = self.cluster.settled(self.job)
        return self.results()

    def results(self):
        return {file["name"].rpartition("/")[2]: self.cluster.download(file) for file in self.job["files"]}

    def delivered(self):
        return {path.name: path.read_bytes() for path in self.target.iterdir()}


@pytest.fixture
def order(cluster, tmp_path):
    return Order(cluster, tmp_path.name)


def crash_and_restart(cluster, flow, *names):
    (cluster.folder / "controller.pid").write_text(str(cluster.processes["main"].pid))
    job = cluster.run(flow, *((name, b"content") for name in names), mode="async")
    assert cluster.processes["main"].wait(60) == -signal.SIGKILL
    cluster.kill()
    cluster.up()
    return cluster.settled(job)


def posted(cluster, name):
    return (cluster.folder / f"{name}.posted").read_text().split()


@pytest.mark.parametrize("flow", ["called", "hooked", "nested"])
def test_after_a_crash_a_side_effect_is_given_the_same_documents(cluster, flow):
    job = crash_and_restart(cluster, flow, f"once-{flow}", f"fatal-{flow}")
    assert posted(cluster, f"fatal-{flow}") == [job["files"][-1]["sha256"]] * 2
    if flow != "nested":  # There each input is a task of its own, and the failed one never came to a side effect.
        assert [each["name"] for each in job["error"]["documents"]] == [f"once-{flow}"]
    cluster.steer(job, "retry")
    assert cluster.settled(job)["files"][-1] == job["files"][-1]


def test_a_side_effect_that_a_flow_has_twice_happens_twice_and_a_retry_repeats_neither(cluster, order):
    order.supply("twice-b")
    order.send("twice", ["twice-a", "twice-b"])
    order.supply("twice-a")
    assert list(order.retry()) == ["twice-a", "twice-b"]
    assert len(posted(cluster, "twice-a")) == len(posted(cluster, "twice-b")) == 2


@pytest.mark.parametrize("target", ["keep-both", "replace", "fail"])
def test_retries_only_add_names(order, target):
    order.supply("c")
    order.supply("d")
    first = order.send("varying", "abcd", "{n}-{name}", deliver=target)
    assert (list(first), order.delivered()) == (["1-c", "2-d"], first)
    assert order.retry() == first
    order.supply("b")
    second = order.retry()
    order.supply("a")
    third = order.retry()
    assert (order.job["state"], list(third)) == ("succeeded", ["4-a", "3-b", "1-c", "2-d"])
    assert first.items() < second.items() < third.items() == order.delivered().items()


def test_a_retry_does_not_deliver_again_what_somebody_has_taken_away(order):
    order.supply("b")
    first = order.send("varying", "ab", "{name}", deliver="keep-both")
    (order.target / "b").unlink()
    order.supply("a")
    assert order.retry()["b"] == first["b"]
    assert list(order.delivered()) == ["a"]
    assert [file["facts"]["delivered"] for file in order.job["files"]] == [f"{order.name}/a", f"{order.name}/b"]


@pytest.mark.parametrize("deliver", ["", "fail"])
def test_equal_names_keep_their_numbers(order, deliver):
    order.supply("y/a.txt", b"second")
    order.supply("z/a.txt", b"third")
    first = order.send("probe", ["x/a.txt", "y/a.txt", "z/a.txt"], "{name}.{ext}", deliver=deliver)
    order.supply("x/a.txt", b"first")
    assert (
        order.retry()
        == {"a-3.txt": b"first", **first}
        == {"a-3.txt": b"first", "a.txt": b"second", "a-2.txt": b"third"}
    )
    assert not deliver or order.delivered() == order.results()


def test_an_input_that_failed_may_later_give_several_results(order):
    order.supply("b.pdf", samples.pdf("b1", "b2"))
    first = order.send("render", ["a.pdf", "b.pdf"], "{n}.{ext}", deliver="fail", dpi=20)
    order.supply("a.pdf", samples.pdf("a1", "a2", "a3"))
    second = order.retry()
    assert list(second) == ["3.jpg", "4.jpg", "5.jpg", "1.jpg", "2.jpg"]
    assert first.items() < second.items() == order.delivered().items()


def test_a_result_whose_name_is_taken_keeps_its_number(order):
    for name in "abc":
        order.supply(name)
    order.target.mkdir(parents=True)
    (order.target / "2-b").write_text("another's")
    assert list(order.send("varying", "abc", "{n}-{name}", deliver="fail")) == ["1-a", "3-c"]
    (order.target / "2-b").unlink()
    assert order.retry() == order.delivered()
    assert list(order.results()) == ["1-a", "2-b", "3-c"]


def test_names_that_a_cancelled_delivery_gave_out_hold_for_its_retry(cluster, order):
    order.supply("b")
    order.supply("c")
    # A link to itself looks like a share that is down, so the job delivers `b` and then waits to try `c` again.
    order.target.mkdir(parents=True)
    (order.target / "2").symlink_to("2")
    order.send("varying", "abc", "{n}/{name}", deliver="fail", mode="async")
    eventually((order.target / "1/b").exists)
    cluster.steer(order.job, "cancel")
    (order.target / "2").unlink()
    order.supply("a")
    results = order.retry()
    delivered = {str(path.relative_to(order.target)): path.read_bytes() for path in order.target.glob("*/*")}
    assert delivered == {"3/a": results["a"], "1/b": results["b"], "2/c": results["c"]}


def test_a_target_that_refuses_a_retry_takes_no_delivered_result_away(order):
    order.supply("b")
    first = order.send("varying", "ab", "{n}/{name}", deliver="fail")
    (order.target / "2").write_text("not a folder")
    order.supply("a")
    assert order.retry() == first
    assert [(each["name"], each["code"]) for each in order.job["error"]["documents"]] == [("a", "target-refused")]


def test_a_delivery_in_the_middle_of_a_flow_keeps_its_names_too(cluster, order):
    order.supply("b")
    order.send("own", "ab")
    order.supply("a")
    results = order.retry()
    delivered = {path.name: path.read_bytes() for path in (cluster.folder / "out/own").iterdir()}
    assert delivered == {"1-b": results["b"], "2-a": results["a"]}


def test_a_merged_result_is_completed_under_its_name(order):
    order.supply("b.pdf", samples.pdf("b"))
    order.supply("c.pdf", samples.pdf("c"))
    [name] = order.send("export", ["a.pdf", "b.pdf", "c.pdf"], "{name}.{ext}", deliver="replace")
    order.supply("a.pdf", samples.pdf("a"))
    assert order.retry() == order.delivered()
    assert [page.get_text().strip() for page in pymupdf.open(stream=order.results()[name])] == ["a", "b", "c"]
    assert list(order.results()) == [name]


@pytest.mark.parametrize("flow", ["convert", "text", "export"])
def test_each_retry_may_bring_the_password_of_another_input(order, flow):
    order.supply("one.pdf", samples.locked_pdf("One", "first"))
    order.supply("two.pdf", samples.locked_pdf("Two", "second"))
    order.supply("plain.txt", b"Plain")
    order.send(flow, ["one.pdf", "two.pdf", "plain.txt"], "{name}.{ext}", deliver="replace")
    first = order.retry(password="first")
    assert order.retry(password="wrong") == first
    second = order.retry(password="second")
    assert (order.job["state"], order.delivered()) == ("succeeded", second)
    texts = [each.decode() if flow == "text" else pymupdf.open(stream=each) for each in second.values()]
    words = " ".join(each if flow == "text" else " ".join(page.get_text() for page in each) for each in texts).split()
    assert words == ["One", "Two", "Plain"]
    assert flow == "export" or first.items() < second.items()


def test_a_password_given_with_a_retry_opens_nothing_for_a_job_with_the_earlier_one(cluster):
    locked = ("locked.pdf", samples.locked_pdf("Private", "right"))
    job = cluster.run("convert", locked, password="guess")
    cluster.steer(job, "retry", password="right")
    assert cluster.settled(job)["state"] == "succeeded"
    assert cluster.run("convert", locked, password="guess")["error"]["code"] == "wrong-password"
    assert cluster.run("convert", locked)["error"]["code"] == "password-required"
