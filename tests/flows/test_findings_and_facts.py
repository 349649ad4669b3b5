"""A document's findings and facts on their way through page ranges, merges and new files."""

import io
import zipfile

import pymupdf
import pytest

from tests.cluster import Cluster

STEPS = """
from oakgall.model.document import Finding

def look(document, params, work):
    [page] = document.page_numbers
    found = document.with_findings(Finding("iban", "It has an IBAN.", page)) if page == 2 else document
    return found.with_facts(
        has_iban=page == 2, clean=page != 3, bank="Acme" if page == 2 else "", score=[0, 7, 5][page - 1], lines=10
    )

def label(document, params, work):
    return document.with_facts(customer=document.stem[0]).with_findings(Finding("labelled", "It has a label."))

def copy(document, params, work):
    return [document.derive(f"{number}.txt", work.keep(b"%d" % number)) for number in range(3)]
"""
TOPOLOGY = """
extends: default
flows:
  looked:
    - &convert {run: convert, per: 1 input}
    - &look
      call: "steps:look"
      per: 1 page
      gives: {has_iban: false, clean: true, bank: "", score: 0, lines: 0}
      merge: {lines: sum}
  merged: [*convert, *look, {run: export, with: {pages: "4-6,2-3", split: 3}}]
  drawn: [*convert, *look, {run: render, per: 2 pages, with: {width: 10}}]
  labelled: [&label {call: "steps:label", gives: {customer: ""}}, *convert, {run: export}]
  copied: [*label, {call: "steps:copy"}]
  own-template: {params: {template: plain}, stages: [{call: "steps:label", with: {template: $template}}]}
  layout: {params: {layout: {}}, stages: [{run: typeset, with: {template: $layout}}]}
  notes: [{run: typeset, with: {template: note}}]
"""


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "steps.py").write_text(STEPS)
    with Cluster(folder, TOPOLOGY) as running:
        yield running


def pdf(pages, **options):
    document = pymupdf.open()
    for number in range(pages):
        document.new_page(width=99, height=99).insert_text((9, 50), f"Page {number}")
    return document.tobytes(**options)


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def findings(job, *fields):
    return [tuple(finding[field] for field in fields) for finding in job["findings"]]


def test_no_fact_of_a_page_is_lost_when_ranges_are_joined(own):
    facts = own.run("looked", ("a.pdf", pdf(3)))["files"][0]["facts"]
    assert facts | {"has_iban": True, "clean": False, "bank": "Acme", "score": 5, "lines": 30} == facts


def test_a_finding_follows_its_page_into_merged_files_and_images(own):
    merged = own.run("merged", ("a.pdf", pdf(3)), ("b.pdf", pdf(3)))
    assert findings(merged, "document", "page") == [("a-1.pdf", 2), ("a-2.pdf", 1)]
    assert findings(own.run("drawn", ("a.pdf", pdf(3))), "document", "page") == [("a-2.jpg", 2)]


def test_the_findings_of_an_archive_are_given_once_however_many_pages_are_drawn(own):
    parts = {f"bad/{number}.bin": bytes([number]) * 3 + bytes(range(256)) for number in range(20)}
    job = own.run("render", ("all.zip", zipped(parts | {"good.pdf": pdf(20)})), width=10)
    assert len(job["files"]) == 40
    assert findings(job, "code", "part") == [("part-not-converted", name) for name in parts]
    assert findings(job, "document", "page") == [(f"all-{page:02}.jpg", page) for page in range(1, 21)]


def test_a_step_that_makes_several_files_leaves_each_finding_with_one(own):
    job = own.run("copied", ("a.txt", b"a"))
    assert findings(job, "code", "document") == [("labelled", "0.txt")]
    assert [file["facts"] for file in job["files"]] == [{"customer": "a"}] * 3


@pytest.mark.parametrize(("second", "customer"), [("a2.txt", "a"), ("b.txt", None)])
def test_a_custom_fact_outlasts_conversion_and_a_merge_of_documents_that_agree(own, second, customer):
    [file] = own.run("labelled", ("a.txt", b"Apples"), (second, b"Pears"))["files"]
    assert file["facts"].get("customer") == customer


def test_a_long_name_is_shortened_before_every_page_repeats_it(own):
    long = "n" * 3000
    for file in (f"{long}.pdf", pdf(2)), ("a.zip", zipped({f"{long}.bin": bytes(range(256)), "b.pdf": pdf(1)})):
        job = own.run("render", file, width=10)
        assert job["state"] == "succeeded"
        assert "n" * 1000 not in str(job)


@pytest.mark.parametrize("flow", ["render", "export"])
def test_a_page_that_is_named_many_times_counts_against_the_limit(own, flow):
    error = own.run(flow, ("a.pdf", pdf(10)), pages=",".join(["1-"] * 2001))["error"]
    assert (error["code"], "20,010 pages" in error["message"]) == ("limit-exceeded", True)


def test_render_repeats_only_a_few_pages(own):
    assert own.run("render", ("a.pdf", pdf(1)), pages="1,1", width=10)["file_count"] == 2
    error = own.run("render", ("a.pdf", pdf(10)), pages=",".join(["1-"] * 12))["error"]
    assert (error["code"], "120 pages" in error["message"]) == ("limit-exceeded", True)


def test_a_parameter_that_is_too_long_is_refused(own):
    assert own.post("typeset", ("a.csv", b"name\nA"), fields="x" * 100_001).json()["code"] == "limit-exceeded"


def test_the_help_says_that_a_password_only_opens_inputs(own):
    locked = pdf(1, encryption=pymupdf.mupdf.PDF_ENCRYPT_AES_256, user_pw="secret")
    job = own.run("convert", ("plain.pdf", pdf(1)), ("locked.pdf", locked), ("a.txt", b"Text"), password="secret")
    assert findings(job, "code") == [("not-encrypted",), ("encryption-removed",), ("not-encrypted",)]
    assert findings(own.run("export", ("plain.pdf", pdf(1)), password="secret"), "code") == [("not-encrypted",)]
    assert findings(own.run("export", ("plain.pdf", pdf(1))), "code") == []


def test_a_template_is_pinned_by_what_the_operation_declares_and_not_by_a_name(own):
    assert own.run("own-template", ("a.txt", b"a"), template="anything")["state"] == "succeeded"
    template = {
        "template.toml": '[[accepts]]\nroot = "note"',
        "main.typ": '#import "/oakgall.typ": *\nNote: #data.text',
        "sample.xml": "<note>sample</note>",
    }
    note = ("a.xml", b"<note>figs</note>")
    assert own.post("notes", note).json()["code"] == own.post("layout", note, layout="note").json()["code"]
    assert own.post("notes", note).json()["code"] == "unknown-template"
    own.http.put("/v1/templates/note", content=zipped(template)).raise_for_status()
    for job in own.run("notes", note), own.run("layout", note, layout="note"), own.run("layout", note):
        assert "Note: figs" in pymupdf.open(stream=own.download(job["files"][0]))[0].get_text()
