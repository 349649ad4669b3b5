"""Jobs folders on a real cluster, and the rules for when an input is taken."""

import base64
import os
import subprocess
import sys
from contextlib import nullcontext, suppress
from urllib.parse import unquote

import pytest
from lxml import etree

from oakgall.controller.doors.folder.arrivals import Arrivals
from oakgall.controller.doors.folder.commands import read_commands
from oakgall.controller.doors.folder.outbox import Outbox
from oakgall.controller.doors.folder.ticket import Ticket
from oakgall.devices.functions import installed
from oakgall.model.failure import Failure, Fault
from oakgall.model.limits import Limits
from oakgall.model.naming import natural_order
from oakgall.storage.no_follow import UnusablePath
from oakgall.storage.store import Store
from oakgall.topology.intake import FolderSection
from oakgall.topology.tree import load
from tests.cluster import Cluster, eventually

TOPOLOGY = """
extends: default
intake:
  - {type: folder, path: jobs, flow: probe, poll: 20ms, settle: 20ms}
  - {type: folder, path: scans, flow: convert, params: {format: pdf}, poll: 20ms, settle: 20ms, originals: done}
  - {type: folder, path: orders, poll: 20ms, settle: 20ms}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("folders"), TOPOLOGY) as running:
        yield running


def drop(cluster, name, content=b""):
    path = cluster.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def arrival(cluster, name):
    eventually((cluster.folder / name).exists, 60)
    return (cluster.folder / name).read_bytes()


def results(cluster, label, folder="jobs"):
    """The files that a report names, in its order."""
    report = etree.fromstring(arrival(cluster, f"{folder}-results/{label}.result.xml"))
    paths = (unquote(each.get("href")) for each in report.iter("File"))
    return {path: (cluster.folder / f"{folder}-results" / path).read_bytes() for path in paths}


def command(inputs, flow="probe", cmd_id=""):
    named = f"<CmdId>{cmd_id}</CmdId>" if cmd_id else ""
    group = f'<ParamGroup name="all"><Param name="mode">sync</Param>{inputs}</ParamGroup>'
    return f"<Command><CmdName>{flow}</CmdName>{named}<Params>{group}</Params></Command>"


def test_a_document_runs_the_folders_flow_and_its_original_is_kept(cluster):
    drop(cluster, "scans/Grüße #1.txt", "Hello")
    assert results(cluster, "Grüße #1", "scans")["Grüße #1.pdf"].startswith(b"%PDF")
    assert arrival(cluster, "done/Grüße #1.txt") == b"Hello"
    eventually(lambda: not [path for path in (cluster.folder / "scans").rglob("*") if path.is_file()])


def test_the_same_name_again_overwrites_nothing(cluster):
    drop(cluster, "jobs/same.txt", "one")
    assert results(cluster, "same") == {"same.txt": b"one"}
    drop(cluster, "jobs/same.txt", "two")
    [report] = eventually(lambda: list((cluster.folder / "jobs-results").glob("same-*.result.xml")))
    assert list(results(cluster, report.name.removesuffix(".result.xml")).values()) == [b"two"]
    assert results(cluster, "same") == {"same.txt": b"one"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_command_file_runs_as_it_says(cluster, encoding):
    files = f'<File name="a.txt">{base64.b64encode(b"sent").decode()}</File>'
    text = (
        f'<?xml version="1.0"?>\r\n<!-- <Note/> -->\r\n<Commands>{command(files)}{command("<Content><a/></Content>")}'
    )
    drop(cluster, f"orders/{encoding}.XML", f"{text}</Commands>".encode(encoding))
    made = results(cluster, encoding, "orders")
    assert (list(made), made[f"{encoding}/a.txt"]) == ([f"{encoding}/a.txt", f"{encoding}/{encoding}.xml"], b"sent")


def test_other_xml_is_a_document(cluster):
    drop(cluster, "jobs/invoice.xml", "<Invoice><Command/></Invoice>")
    assert results(cluster, "invoice") == {"invoice.xml": b"<Invoice><Command/></Invoice>"}


def test_a_batch_waits_for_its_marker_and_is_in_natural_order(cluster):
    for name in ("p10.tif", "P2.tif", "p1.tif", "Thumbs.db", ".DS_Store"):
        drop(cluster, f"jobs/box/{name}", name)
    drop(cluster, "jobs/overtakes.txt", "x")
    results(cluster, "overtakes")
    assert (cluster.folder / "jobs/box").exists()
    drop(cluster, "jobs/box/READY.txt")
    assert list(results(cluster, "box")) == ["box/p1.tif", "box/P2.tif", "box/p10.tif"]


def test_a_command_in_a_batch_refers_to_its_files(cluster):
    drop(cluster, "orders/parcel/img/a.png", "picture")
    drop(cluster, "orders/parcel/do.xml", command('<File part="img/a.png"/>'))
    drop(cluster, "orders/parcel/ready")
    assert results(cluster, "parcel", "orders") == {"parcel/a.png": b"picture"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("orders/cut.xml", "<Command><CmdName>", "line 1"),
        ("orders/typo.xml", command("<Content><a/></Content>", "prob"), "did you mean 'probe'"),
        ("orders/stray.pdf", "%PDF", "is not a command"),
        ("orders/theirs.xml", command('<Param name="project">other</Param>'), "can run only in 'default'"),
        ("scans/broken.pdf", "%PDF-1.7 and no more", "broken.pdf"),
    ],
)
def test_what_fails_is_returned_with_the_reason(cluster, name, content, cause):
    path = drop(cluster, name, content)
    assert cause in arrival(cluster, f"{path.parent.name}-errors/{path.stem}.error.txt").decode().lower()
    assert arrival(cluster, f"{path.parent.name}-errors/{path.name}").decode() == content


def test_inputs_that_arrive_together_are_all_answered_and_a_bad_one_fails_alone(cluster):
    for number in range(250):
        drop(
            cluster, f"orders/many{number}.xml", command("<Content><a/></Content>", "prob" if number == 7 else "probe")
        )
    assert "unknown-flow" in arrival(cluster, "orders-errors/many7.error.txt").decode()
    assert all(list(results(cluster, f"many{n}", "orders")) == [f"many{n}/many{n}.xml"] for n in range(250) if n != 7)


def test_a_failed_batch_is_returned_whole_and_its_good_results_are_given(cluster):
    for name, content in {"1.txt": "good", "2.pdf": "%PDF-1.7 and no more", "ready": ""}.items():
        drop(cluster, f"scans/mixed/{name}", content)
    arrival(cluster, "scans-errors/mixed.result.xml")
    assert sorted(path.name for path in cluster.folder.glob("scans-errors/mixed/*")) == ["1.txt", "2.pdf", "ready"]
    assert [path.name for path in cluster.folder.glob("scans-results/mixed/*")] == ["1.pdf"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_in_another_encoding_is_no_obstacle(cluster):
    drop(cluster, os.fsdecode(b"jobs/caf\xe9.txt"), "x")
    assert results(cluster, "caf\ufffd") == {"caf\ufffd.txt": b"x"}


def test_an_input_stays_while_its_results_cannot_be_written(start_cluster):
    cluster = start_cluster(TOPOLOGY)
    in_the_way = drop(cluster, "jobs-results")
    drop(cluster, "jobs/a.txt", "kept")
    eventually(lambda: "an input stays where it is" in cluster.log())
    in_the_way.unlink()
    assert results(cluster, "a") == {"a.txt": b"kept"}


def test_an_input_whose_results_expired_before_they_could_be_written_is_run_again(start_cluster):
    cluster = start_cluster(f"{TOPOLOGY}retention: 1s")
    in_the_way = drop(cluster, "jobs-results")
    drop(cluster, "jobs/a.txt", "kept")
    eventually(lambda: "an input stays where it is" in cluster.log())
    [job] = eventually(lambda: cluster.http.get("/v1/jobs").json())
    eventually(lambda: cluster.job(job).get("code") == "not-found")
    Store(cluster.data / "files").path(job["files"][0]["sha256"]).unlink(missing_ok=True)  # As collection will.
    in_the_way.unlink()
    assert results(cluster, "a") == {"a.txt": b"kept"}


def test_a_crash_loses_no_input_and_doubles_no_job(start_cluster):
    cluster = start_cluster(TOPOLOGY.replace("flow: probe", "flow: probe, params: {sleep: 0.02}"))
    for number in range(60):
        drop(cluster, f"jobs/{number}.txt", str(number))
    for answered in (0, 20):
        eventually(lambda least=answered: len(list(cluster.folder.glob("jobs-results/*.xml"))) > least)
        cluster.kill()
        cluster.file.write_text(cluster.file.read_text().replace("0.02", "0.021"))
        Ticket.take(FolderSection(path=cluster.folder / "jobs"), drop(cluster, f"jobs/taken{answered}.txt", "x"))
        cluster.up()
    eventually(lambda: not [name for _, _, names in os.walk(cluster.folder / "jobs") for name in names])
    assert all(results(cluster, number) == {f"{number}.txt": b"%d" % number} for number in range(60))
    assert len(list(cluster.folder.glob("jobs-results/[!.]*"))) == 2 * 62
    assert len(cluster.http.get("/v1/jobs", params={"limit": 200}).json()) == 62


def settled(arrivals):
    return [path.name for path, _ in arrivals.scan()]


def test_a_file_must_look_the_same_twice(tmp_path):
    arrivals = Arrivals(FolderSection(path=tmp_path, settle=0))
    (tmp_path / "a.pdf").write_text("half")
    (tmp_path / "b.pdf.part").write_text("half")
    assert settled(arrivals) == []
    (tmp_path / "a.pdf").write_text("the whole")
    assert (settled(arrivals), settled(arrivals)) == ([], ["a.pdf"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_a_copy_that_has_stalled_is_not_taken(tmp_path):
    arrivals = Arrivals(FolderSection(path=tmp_path, settle=0))
    with (tmp_path / "a.pdf").open("wb", buffering=0) as stream:
        stream.write(b"half")
        assert settled(arrivals) + settled(arrivals) == []
    assert settled(arrivals) == ["a.pdf"]


def test_links_and_unfinished_batches_are_left_and_reported(tmp_path):
    arrivals = Arrivals(FolderSection(path=tmp_path, settle=0))
    (tmp_path / "box").mkdir()
    (tmp_path / "box/ready").touch()
    (tmp_path / "box/1.tif.filepart").write_text("half")
    (tmp_path / "link.txt").symlink_to("box/ready")
    assert settled(arrivals) + settled(arrivals) == []
    assert {path.name for path in arrivals.problems} == {"box", "link.txt"}


def test_a_file_that_grew_after_it_was_taken_arrives_again(start_cluster):
    cluster = start_cluster(TOPOLOGY.replace("flow: probe", "flow: probe, params: {sleep: 600}"))
    drop(cluster, "jobs/a.txt", "half")
    [job] = eventually(lambda: cluster.http.get("/v1/jobs").json())
    next(cluster.folder.glob("jobs/.taken/*/a.txt")).write_text("the whole")
    cluster.steer(job, "cancel")
    eventually(lambda: len(cluster.http.get("/v1/jobs").json()) == 2)
    assert [path.read_text() for path in cluster.folder.glob("jobs/.taken/*/a.txt")] == ["the whole"]


def test_a_file_that_grew_before_a_crash_is_not_answered_by_the_job_of_its_first_half(start_cluster):
    cluster = start_cluster(TOPOLOGY)
    in_the_way = drop(cluster, "jobs-results")
    drop(cluster, "jobs/a.txt", "half")
    eventually(lambda: "an input stays where it is" in cluster.log())
    cluster.kill()
    next(cluster.folder.glob("jobs/.taken/*/a.txt")).write_text("the whole")
    in_the_way.unlink()
    cluster.up()
    assert results(cluster, "a") == {"a.txt": b"the whole"}


@pytest.mark.parametrize(("link", "target"), [(".taken", "private"), (".taken/box", "private/box")])
def test_a_link_among_the_taken_inputs_is_not_followed(tmp_path, link, target):
    (tmp_path / "private/box").mkdir(parents=True)
    (tmp_path / "private/box/token").write_text("secret")
    (tmp_path / "jobs" / link).parent.mkdir(parents=True)
    (tmp_path / "jobs" / link).symlink_to(tmp_path / target)
    with pytest.raises(Fault, match="is a link") if link == ".taken" else nullcontext():
        assert Ticket.left_over(FolderSection(path=tmp_path / "jobs")) == []
    assert (tmp_path / "private/box/token").exists()


def test_a_saved_label_cannot_lead_out_of_the_errors_folder(tmp_path):
    section = FolderSection(path=tmp_path / "jobs")
    section.path.mkdir()
    (section.path / "a.txt").touch()
    ticket = Ticket.take(section, section.path / "a.txt")
    ticket.refusal = Failure("bad-command", "No.")
    (ticket.arrival.parent / ".label").write_bytes(b"../outside\xe9")
    Outbox(section, Store(tmp_path / "files")).answer(ticket)
    assert [path.parent for path in tmp_path.rglob("*.error.txt")] == [tmp_path / "jobs-errors"]


@pytest.mark.parametrize("swapped", ["box/scans/a.txt", "box/scans", "box", "", ".."])
def test_a_link_that_is_swapped_in_after_the_check_is_not_followed(tmp_path, swapped):
    section = FolderSection(path=tmp_path / "jobs", flow="probe")
    (section.path / "box/scans").mkdir(parents=True)
    (section.path / "box/scans/a.txt").write_text("theirs")
    ticket = Ticket.take(section, section.path / "box")
    checked = ticket.snapshot()
    ticket.snapshot = lambda: checked
    link = (ticket.arrival.parent / swapped).resolve()
    link.rename(tmp_path / "private")
    link.symlink_to(tmp_path / "private")
    (ticket.arrival / "scans/a.txt").write_text("secret")
    store = Store(tmp_path / "files")
    with pytest.raises(Fault, match="is a link") as refusal:
        read_commands(ticket, store, Limits())
    ticket.refusal = refusal.value.failure
    with pytest.raises(UnusablePath):
        Outbox(section, store).answer(ticket)
    with suppress(UnusablePath):
        ticket.discard()
    holders = [path for path in tmp_path.rglob("*") if path.is_file() and path.read_text() == "secret"]
    assert {path.resolve().relative_to(tmp_path).parts[0] for path in holders} == {"private"}


def test_a_pipe_that_is_swapped_in_is_not_waited_for(tmp_path):
    (tmp_path / "a.txt").touch()
    ticket = Ticket.take(FolderSection(path=tmp_path), tmp_path / "a.txt")
    [file] = ticket.snapshot()
    ticket.arrival.unlink()
    os.mkfifo(ticket.arrival)
    with pytest.raises(UnusablePath):
        ticket.open(file)


def test_a_link_in_the_errors_folder_is_not_written_through(tmp_path):
    section = FolderSection(path=tmp_path / "jobs")
    for folder in "jobs/box", "jobs-errors", "private":
        (tmp_path / folder).mkdir(parents=True)
    (section.path / "box/a.txt").touch()
    ticket = Ticket.take(section, section.path / "box")
    ticket.files, ticket.refusal = ticket.snapshot(), Failure("bad-command", "No.")
    ticket.save_label("box")
    (tmp_path / "jobs-errors/box").symlink_to(tmp_path / "private")
    with pytest.raises(UnusablePath):
        Outbox(section, Store(tmp_path / "files")).answer(ticket)
    assert not list((tmp_path / "private").iterdir())


@pytest.fixture
def nested(cluster, tmp_path):
    """Makes a folder so deep that pytest could not remove it. It is built from the inside, since paths are limited."""

    def make(name, depth):
        (tmp_path / "inner").mkdir()
        for _ in range(depth):
            (tmp_path / "outer").mkdir()
            (tmp_path / "inner").rename(tmp_path / "outer/d")
            (tmp_path / "outer").rename(tmp_path / "inner")
        (tmp_path / "inner").rename(cluster.folder / "jobs" / name)

    yield make
    subprocess.run(["rm", "-rf", *cluster.folder.glob("jobs/nested*")], check=True)


def test_folders_that_are_nested_too_deep_block_no_other_input(cluster, nested):
    drop(cluster, "jobs/nested-clutter/a.txt", "a")
    nested("nested-clutter/Thumbs.db", 2100)  # It is ignored, and removed with its batch.
    nested("nested", 1100)
    for batch in "nested", "nested-clutter":
        drop(cluster, f"jobs/{batch}/ready")
    assert results(cluster, "nested-clutter") == {"nested-clutter/a.txt": b"a"}
    eventually(lambda: "'nested' has a path of more than 100 levels" in cluster.log())
    eventually(lambda: not list((cluster.folder / "jobs/.taken").iterdir()))


def test_natural_order():
    names = ["2.tif", "10.tif", "a/9.tif", "a/10.tif", "scan.tif", "Scan (2).tif", "scan (10).tif"]
    assert sorted(set(names), key=natural_order) == names


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("flow: orc", "Did you mean 'ocr'"),
        ("flow: ocr, params: {langauge: deu}", "Did you mean 'language'"),
        ("results: jobs/out", "would become inputs"),
        ("poll: 0s", "more than zero"),
    ],
)
def test_a_wrong_section_is_refused_with_its_line(tmp_path, keys, cause):
    (tmp_path / "t.yaml").write_text(f"extends: default\nintake:\n  - {{type: folder, path: jobs, {keys}}}")
    with pytest.raises(Fault, match=f"t.yaml:3: .*{cause}"):
        load(tmp_path / "t.yaml", installed())
