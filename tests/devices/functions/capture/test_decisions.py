"""Every decision that the controller accepts is applied exactly, and any other is refused with a reason."""

import json
import re
import unicodedata
from collections import Counter

import msgspec
import pymupdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from oakgall.controller.reviews import proofs
from oakgall.devices.formats.words.page import PageWords
from oakgall.model.failure import Fault
from oakgall.model.review import DECISION, Correction, Decision, PageDecision, Proof
from tests.devices.functions.capture.batches import letter, scribbled
from tests.devices.functions.ocr import scans
from tests.paths import DOCS
from tests.workbench import Workbench

texts = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.sampled_from(" \n\t\r()\\"), max_size=12)
corrections = st.builds(Correction, word=st.integers(0, 17), text=texts | st.just("\x07"))
pages = st.builds(
    PageDecision,
    number=st.sampled_from([1, 1, 1, 2, 2, 3]),
    corrections=st.lists(corrections, max_size=2),
    text=texts,
    turn=st.sampled_from([0, 90, 180, 270]),
    drop=st.booleans(),
    split=st.booleans(),
)
decisions = st.builds(Decision, st.lists(pages, max_size=2), join_previous=st.booleans(), join_next=st.booleans())


@pytest.fixture(scope="module")
def workbench(tmp_path_factory):
    return Workbench(tmp_path_factory.mktemp("decisions"))


@pytest.fixture(scope="module")
def batch(workbench):
    """Three documents as they come to review, each of a letter and an unreadable page."""
    read = scans.recognized(workbench, scans.scan(letter("apples"), scribbled()))
    [examined] = workbench.run("examine", [read])
    copies = [replace(examined, origin=(str(number),)) for number in (1, 2, 3)]
    return workbench.run("proof", workbench.run("triage", copies, verify="always"))


def annex(workbench, document, name):
    return workbench.store.verified_path(document.annexes[name]).read_bytes()


def expected_pages(workbench, document, decision):
    """The text and the turn of each page that stays."""
    for number in 1, 2:
        decided = next((page for page in decision.pages if page.number == number), PageDecision(number))
        proof = msgspec.json.decode(annex(workbench, document, f"page/{number}/proof"), type=Proof)
        words = dict(enumerate(word.text for word in proof.words)) | {c.word: c.text for c in decided.corrections}
        if not decided.drop:
            yield " ".join([*words.values(), decided.text]).split(), decided.turn


def found_pages(workbench, document):
    for page in pymupdf.open(stream=workbench.read(document)):
        words = PageWords.decode(annex(workbench, document, f"page/{page.number + 1}/words"))
        yield " ".join(line.text for block in words.blocks for line in block).split(), page.rotation


def accepted(workbench, document, decision):
    try:
        proofs.check(decision, document, workbench.store)
    except Fault as refusal:
        assert refusal.failure.code == "bad-decision"
        return Decision()
    return decision


@settings(max_examples=40)
@given(st.tuples(decisions, decisions))
def test_decisions_lose_no_page_and_no_word(workbench, batch, wishes):
    decided = [accepted(workbench, *pair) for pair in zip(batch, [*wishes, Decision()], strict=True)]
    approved = [
        document.with_annexes({DECISION: workbench.store.put(msgspec.json.encode(decision))})
        for document, decision in zip(batch, decided, strict=True)
    ]
    results = workbench.run("amend", approved)
    expected = [page for pair in zip(batch, decided, strict=True) for page in expected_pages(workbench, *pair)]
    assert [page for result in results for page in found_pages(workbench, result)] == expected
    assert len({result.origin for result in results}) == len(results)
    layers = "".join(scans.mupdf_text(workbench.read(each)) for each in workbench.run("add-text", results))
    assert characters(layers) == characters("".join(word for words, _ in expected for word in words))


def characters(text):
    return Counter("".join(unicodedata.normalize("NFKD", text).split()))


@pytest.mark.parametrize(("page", "kind"), [("capture.md", Decision), ("ocr.md", PageWords)])
def test_the_manuals_json_is_valid(page, kind):
    text = (DOCS / page).read_text()
    [example] = re.findall(r"^```json\n(.*?)^```", text, re.M | re.S)
    assert json.loads(msgspec.json.encode(msgspec.json.decode(example, type=kind))) == json.loads(example)
