"""Each result reaches its target once, under one name, whatever kills and retries come between."""

import signal
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import msgspec
import pymupdf
import pytest

from oakgall.controller.jobs.catalogue import Catalogue
from oakgall.devices.functions import installed
from oakgall.model.flow import Flow
from oakgall.topology.tree import load
from tests.cluster import Cluster, eventually
from tests.devices.functions.capture.batches import batch, blank, letter, subjects
from tests.flows.test_capture import decide
from tests.samples import files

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


def split(document, params, work):
    """Gives a part that is other bytes each time, and one that always fails."""
    part = document.derive(document.name, work.keep(uuid.uuid4().bytes))
    return [part, document.failed(Fault("damaged", "It always fails.").failure)]


def copy(document, params, work):
    return [document] * 1200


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
  bucket: {type: s3, bucket: b, endpoint: "${BUCKET}", region: here, access-key: a, secret-key: s, if-exists: replace}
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
  parts: [{call: "steps:split"}, {call: "steps:post", per: 1 document}]
  many: [{call: "steps:copy"}]
  own:
    - {call: "steps:vary"}
    - {run: deliver, with: {deliver: fail, filename: "own/{n}-{name}"}}
    - {run: probe}
"""


class Bucket(BaseHTTPRequestHandler):
    """Takes every put, but can be down for one file, and can have a process killed as a file arrives."""

    def do_PUT(self):
        name, content = self.path.rpartition("/")[2], self.rfile.read(int(self.headers["Content-Length"]))
        if not (down := name.partition("-")[2] == self.server.down_for):
            self.server.files[name] = content
        if self.server.to_kill:
            self.server.to_kill.pop().kill()
        self.send_response(503 if down else 200)
        self.send_header("ETag", '"1"')
        self.end_headers()


@pytest.fixture(scope="module")
def bucket():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.files, server.down_for, server.to_kill = {}, None, []
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, bucket):
    folder = tmp_path_factory.mktemp("delivery")
    (folder / "steps.py").write_text(STEPS)
    with Cluster(folder, TOPOLOGY, env={"BUCKET": f"http://127.0.0.1:{bucket.server_port}"}) as running:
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

    def send(self, *args, **params):
        self.submit(*args, **params)
        return self.results()

    def submit(self, flow, names, pattern="", **params):
        if pattern:
            params["filename"] = f"{self.name}/{pattern}"
        group = "".join(f'<Param name="{name}">{value}</Param>' for name, value in params.items())
        group += "".join(f'<File source="in" key="{self.name}/{name}"/>' for name in names)
        command = f"<Command><CmdName>{flow}</CmdName><Params><ParamGroup>{group}</ParamGroup></Params></Command>"
        self.job = self.cluster.http.post("/v1/commands", content=command).json()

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


def test_after_a_crash_a_delivery_is_repeated_with_the_same_bytes(cluster, order, bucket):
    order.supply("a")
    controller, bucket.files = cluster.processes["main"], {}
    bucket.to_kill.append(controller)
    order.send("varying", "a", deliver="bucket", mode="async")
    assert controller.wait(60) == -signal.SIGKILL
    cluster.kill()
    first = dict(bucket.files)
    cluster.up()
    order.job = cluster.settled(order.job)
    assert order.results() == bucket.files == first


def test_a_flow_that_an_earlier_release_pinned_gets_the_effects_that_its_operations_declare():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript((Path(__file__).parents[1] / "stored/0.2.0/oakgall.sql").read_text())
        pinned = {key: msgspec.json.decode(text, type=Flow) for key, text in database.execute("SELECT * FROM flows")}
    flows = Catalogue(load(None, installed())).with_effects(pinned).values()
    with_effects = {(stage.run, stage.effects) for flow in flows for stage in flow.stages if stage.effects != "none"}
    assert with_effects == {("deliver", "delivery")}


def test_a_side_effect_that_a_flow_has_twice_happens_twice_and_a_retry_repeats_neither(cluster, order):
    order.supply("twice-b")
    order.send("twice", ["twice-a", "twice-b"])
    order.supply("twice-a")
    assert list(order.retry()) == ["twice-a", "twice-b"]
    assert len(posted(cluster, "twice-a")) == len(posted(cluster, "twice-b")) == 2


def test_a_retry_repeats_no_side_effect_for_the_good_parts_of_a_failed_input(cluster, order):
    order.supply("part")
    first = order.send("parts", ["part"])
    assert order.retry() == first
    assert posted(cluster, "part") == [order.job["files"][0]["sha256"]]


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


def test_a_job_whose_results_are_stored_in_pages_keeps_their_names(cluster, order):
    order.supply("b")
    order.submit("many", "ab", "{n}")
    first = order.job["files"]
    order.supply("a")
    cluster.steer(order.job, "retry")
    assert (len(first), cluster.settled(order.job)["files"][1200:]) == (1200, first)


def test_an_input_that_failed_may_later_give_several_results(order):
    order.supply("b.pdf", files.pdf("b1", "b2"))
    first = order.send("render", ["a.pdf", "b.pdf"], "{n}.{ext}", deliver="fail", dpi=20)
    order.supply("a.pdf", files.pdf("a1", "a2", "a3"))
    second = order.retry()
    assert list(second) == ["3.jpg", "4.jpg", "5.jpg", "1.jpg", "2.jpg"]
    assert first.items() < second.items() == order.delivered().items()


def test_a_mail_merge_with_a_bad_record_keeps_its_other_letters(order):
    order.supply("b.csv", "name;body\nAnn;Hello\n\u0378;No font has this name.\nCy;Hello".encode())
    first = order.send("typeset", ["a.csv", "b.csv"], "{n}.{ext}", deliver="fail")
    order.supply("a.csv", b"name;body\nDee;Hello\nEd;Hello")
    second = order.retry()
    assert (list(second), len(order.job["error"]["documents"])) == (["3.pdf", "4.pdf", "1.pdf", "2.pdf"], 1)
    assert first.items() < second.items() == order.delivered().items()


def test_the_documents_of_a_batch_keep_their_names_and_approvals_when_an_input_before_them_arrives(cluster, order):
    def approve_all():
        waiting = cluster.http.get("/v1/reviews", params={"job": order.job["id"]}).json()
        waiting = [each["id"] for each in waiting if each["state"] == "waiting"]
        for review in waiting:
            decide(cluster.http, f"/v1/reviews/{review}", pages=[{"number": 1, "turn": 90}])
        order.job = cluster.settled(order.job)
        return len(waiting)

    order.supply("b.pdf", batch(letter("pears"), blank(), letter("plums")))
    order.send("capture", ["a.pdf", "b.pdf"], "{name}.{ext}", deliver="fail", separate="blank", verify="always")
    assert approve_all() == 2
    first = order.results()
    order.supply("a.pdf", batch(letter("apples"), blank()))
    order.retry()
    assert approve_all() == 1
    assert first.items() < order.results().items() == order.delivered().items()
    assert {name: subjects(pdf) for name, pdf in order.results().items()} == {
        "a-001.pdf": ["apples"],
        "b-001.pdf": ["pears"],
        "b-002.pdf": ["plums"],
    }


def test_pages_that_are_split_off_keep_their_names(order):
    order.supply("b.pdf", files.pdf("b1", "b2"))
    first = order.send("export", ["a.pdf", "b.pdf"], "{n}.{ext}", deliver="fail", split=1)
    order.supply("a.pdf", files.pdf("a1"))
    second = order.retry()
    assert first.items() < second.items() == order.delivered().items()
    assert [pymupdf.open(stream=second[f"{n}.pdf"])[0].get_text().strip() for n in (1, 2, 3)] == ["b1", "b2", "a1"]


def test_a_result_whose_name_is_taken_keeps_its_number(order):
    for name in "abc":
        order.supply(name)
    order.target.mkdir(parents=True)
    (order.target / "2-b").write_text("another's")
    assert list(order.send("varying", "abc", "{n}-{name}", deliver="fail")) == ["1-a", "3-c"]
    (order.target / "2-b").unlink()
    assert order.retry() == order.delivered()
    assert list(order.results()) == ["1-a", "2-b", "3-c"]


def test_names_that_a_cancelled_delivery_gave_out_hold_for_its_retry(cluster, order, bucket):
    order.supply("b")
    order.supply("c")
    bucket.files, bucket.down_for = {}, "c"
    order.send("varying", "abc", "{n}-{name}", deliver="bucket", mode="async")
    eventually(lambda: "1-b" in bucket.files)
    cluster.steer(order.job, "cancel").raise_for_status()
    first, bucket.down_for = bucket.files["1-b"], None
    order.supply("a")
    assert order.retry() == bucket.files
    assert (list(order.results()), bucket.files["1-b"]) == (["3-a", "1-b", "2-c"], first)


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
    order.supply("b.pdf", files.pdf("b"))
    order.supply("c.pdf", files.pdf("c"))
    [name] = order.send("export", ["a.pdf", "b.pdf", "c.pdf"], "{name}.{ext}", deliver="replace")
    order.supply("a.pdf", files.pdf("a"))
    assert order.retry() == order.delivered()
    assert [page.get_text().strip() for page in pymupdf.open(stream=order.results()[name])] == ["a", "b", "c"]
    assert list(order.results()) == [name]


@pytest.mark.parametrize("flow", ["convert", "text", "export"])
def test_each_retry_may_bring_the_password_of_another_input(order, flow):
    order.supply("one.pdf", files.locked_pdf("One", "first"))
    order.supply("two.pdf", files.locked_pdf("Two", "second"))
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
    locked = ("locked.pdf", files.locked_pdf("Private", "right"))
    job = cluster.run("convert", locked, password="guess")
    cluster.steer(job, "retry", password="right")
    assert cluster.settled(job)["state"] == "succeeded"
    assert cluster.run("convert", locked, password="guess")["error"]["code"] == "wrong-password"
    assert cluster.run("convert", locked)["error"]["code"] == "password-required"
