"""`convert`, `render` and `export`, over HTTP on the default topology."""

import csv
import io
import re
from contextlib import suppress

import psutil
import pymupdf
import pytest
from PIL import Image

from tests.manual import DOCS, examples, run_example
from tests.samples import files
from tests.samples.files import needs_office
from tests.verapdf import needs_verapdf, violations
from tests.workbench import CORPUS, needs_corpus


def pdf_of(cluster, file):
    return pymupdf.open("pdf", cluster.download(file))


def texts(pdf):
    return [" ".join(page.get_text().split()) for page in pdf]


def test_each_input_gives_a_pdf_and_a_bad_one_fails_alone(cluster):
    plain = files.signed_pdf("As it was")
    job = cluster.run("convert", ("plain", plain), ("cut.pdf", plain[:400]), ("photo.txt", files.image("JPEG")))
    assert [file["name"] for file in job["files"]] == ["plain.pdf", "photo.pdf"]
    assert cluster.download(job["files"][0]) == plain
    assert job["files"][1]["facts"].items() >= {"source_type": "image/jpeg", "converter": "image"}.items()
    assert (job["state"], job["error"]["code"]) == ("failed", "damaged-file")
    assert "cut.pdf" in job["error"]["message"]


@needs_office
def test_a_mail_gives_all_its_parts_in_order_and_accounts_for_the_one_that_fails(cluster):
    archive = files.zip_of({"a.txt": "Member", "data.bin": bytes(100), "b.docx": files.docx("Contract")})
    inner = files.mail("Fwd", "Inner body", [("all.zip", archive)])
    message = files.mail(text="Outer body", attachments=[("fwd.eml", inner), ("last.pdf", files.pdf("Last"))])
    job = cluster.run("convert", ("order.eml", bytes(message)), format="pdfa-3b")
    pdf = pdf_of(cluster, *job["files"])
    expected = ["Outer body", "Inner body", "Member", "could not be converted", "Contract", "Last"]
    assert all(words in page for words, page in zip(expected, texts(pdf), strict=True))
    assert pdf.get_toc() == [
        *([1, "Message", 1], [1, "fwd.eml", 2], [2, "all.zip", 3]),
        *([3, "a.txt", 3], [3, "data.bin", 4], [3, "b.docx", 5], [1, "last.pdf", 6]),
    ]
    assert (job["state"], pdf.embfile_get("data.bin")) == ("succeeded", bytes(100))
    assert [finding["code"] for finding in job["findings"]] == ["part-not-converted"]


def test_a_password_opens_every_part_and_is_kept_nowhere(start_cluster):
    cluster, password = start_cluster(), "sesame-4711"
    locked = files.locked_pdf("Opened", password)
    refused = cluster.post("convert", ("a.pdf", locked))
    assert (refused.status_code, refused.json()["error"]["code"]) == (422, "password-required")
    job = cluster.run("convert", ("a.zip", files.zip_of({"a.pdf": locked})), password=password)
    assert texts(pdf_of(cluster, *job["files"])) == ["Opened"]
    assert cluster.run("render", ("a.pdf", locked), password=password)["state"] == "succeeded"
    assert password not in f"{job}{cluster.history(job)}{cluster.log()}"
    assert [path for path in cluster.data.rglob("*") if path.is_file() and password.encode() in path.read_bytes()] == []


def test_the_parameter_encoding_reaches_the_members_of_an_archive(cluster):
    archive = ("a.zip", files.zip_of({"a.txt": "4 £1.20".encode("cp1252")}))
    assert [finding["code"] for finding in cluster.run("convert", archive)["findings"]] == ["encoding-guessed"]
    job = cluster.run("export", archive, encoding="cp1252")
    assert (texts(pdf_of(cluster, *job["files"])), job["findings"]) == (["4 £1.20"], [])


@needs_office
def test_the_examples_in_the_manual_work(cluster, tmp_path):
    inputs = {
        "report.docx": files.docx("Report"),
        "order.eml": bytes(files.mail()),
        "scans.zip": files.zip_of({"a.png": files.image("PNG")}),
        "cover.png": files.image("PNG"),
        "prices.csv": "Tea,£3".encode("cp1252"),
    }
    for name, content in inputs.items():
        (tmp_path / name).write_bytes(content)
    run_example("".join(code for _, code in examples(DOCS / "converting.md", "sh")), cluster, tmp_path)
    made = {path.name for path in (tmp_path / "out").iterdir()}
    assert made == {"report.pdf", "order.pdf", "scans.pdf", "report-1.jpg", "cover.pdf", "prices.pdf"}


def test_render_takes_any_input_and_spreads_its_pages(cluster):
    job = cluster.run("render", ("a.pdf", files.pdf(*"a" * 30)), ("b.txt", b"1\f2\f3"), pages="2-20", width=90)
    assert [file["name"] for file in job["files"]] == [*(f"a-{n:02}.jpg" for n in range(2, 21)), "b-2.jpg", "b-3.jpg"]
    assert Image.open(io.BytesIO(cluster.download(job["files"][0]))).width == 90
    assert cluster.run("render", ("a.pdf", files.pdf("a")), pages=2)["error"]["code"] == "no-such-page"
    assert cluster.post("render", ("a.pdf", files.pdf("a")), pages="first").status_code in (400, 422)


def test_export_merges_inputs_of_any_kind(cluster):
    job = cluster.run("export", ("a.txt", b"One"), ("b.pdf", files.pdf("Two", "Three")), pages="1,3", title="Both")
    pdf = pdf_of(cluster, *job["files"])
    assert (texts(pdf), pdf.metadata["title"], pdf.get_toc()) == (["One", "Three"], "Both", [[1, "a", 1], [1, "b", 2]])


@needs_office
def test_a_hung_libreoffice_is_killed_and_only_its_job_fails(start_cluster):
    cluster = start_cluster("""
        extends: default
        devices: {converter: {devices: {office: {slots: 1}}}}
        flows: {hurried: [{run: inspect}, {run: office, timeout: 1s, attempts: 1}]}
    """)
    assert cluster.run("convert", ("a.docx", files.docx("One")))["state"] == "succeeded"
    children = psutil.Process(cluster.processes["main"].pid).children(recursive=True)
    (office,) = [child for child in children if child.name() == "soffice.bin"]
    office.suspend()
    assert cluster.run("hurried", ("b.docx", files.docx("Two")))["error"]["code"] == "timeout"
    assert texts(pdf_of(cluster, *cluster.run("convert", ("c.docx", files.docx("Three")))["files"])) == ["Three"]
    with suppress(psutil.NoSuchProcess):
        assert office.status() == psutil.STATUS_ZOMBIE


def test_without_libreoffice_only_office_files_are_refused(start_cluster):
    cluster = start_cluster(
        "extends: default\ndevices: {converter: {devices: {office: {settings: {soffice: no-such}}}}}"
    )
    assert cluster.run("convert", ("a.txt", b"Text"))["state"] == "succeeded"
    assert "Install LibreOffice" in cluster.post("convert", ("a.docx", files.docx("One"))).text


@pytest.fixture(scope="module")
def corpus(cluster):
    """The expected result of each real file, and its job. Embedded files stay attached, as the expectations assume."""
    with (CORPUS / "SOURCES.tsv").open() as table:
        rows = [row for row in csv.reader(table, delimiter="\t", quoting=csv.QUOTE_NONE) if "documents/" in row[0]]
    jobs = {}
    for row in rows:
        password = re.search(r"\(password (\w+)\)|$", "\t".join(row))[1] or ""
        jobs[row[0]] = (
            row[-1],
            cluster.run("convert", CORPUS / row[0], password=password, embedded="keep", mode="async"),
        )
    return {name: (expected, cluster.settled(job)) for name, (expected, job) in jobs.items()}


@needs_corpus
@needs_office
def test_real_files_give_their_expected_results(cluster, corpus):
    wrong = {}
    for name, (expected, job) in corpus.items():
        pdf = pdf_of(cluster, *job["files"])
        shown = " ".join([*texts(pdf), *(title for _, title, _ in pdf.get_toc())]).replace(" ", "")
        words = re.findall(r'contains "(.*?)"', expected)
        if re.match("subject|entries", expected):
            words += [each.removesuffix(" (encrypted)") for each in re.findall(r"'(.*?)'", expected)]
        if missing := [each for each in words if each.replace(" ", "") not in shown]:
            wrong[name] = missing
        # LibreOffice by itself gives this sheet two pages on some hosts, and three on others.
        if (
            (count := re.search(r"(\d+) (pages|frames)", expected))
            and "EXCEL_charts" not in name
            and int(count[1]) != len(pdf)
        ):
            wrong[name] = len(pdf)
    assert wrong == {}


@needs_corpus
@needs_office
@needs_verapdf
def test_real_files_become_archive_copies_that_pass_verapdf(cluster, corpus, tmp_path):
    inputs = [(f"{number}.pdf", cluster.download(*job["files"])) for number, (_, job) in enumerate(corpus.values())]
    job = cluster.run("convert", *inputs, format="pdfa-3b", embedded="keep")
    assert job["error"] is None
    assert "page-rasterized" not in [finding["code"] for finding in job["findings"]]
    for file in job["files"]:
        (tmp_path / file["name"]).write_bytes(cluster.download(file))
    assert violations(tmp_path.glob("*.pdf"), "3b") == {}
