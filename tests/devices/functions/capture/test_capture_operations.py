"""The operations of `capture`, one by one."""

import io

import msgspec
import pymupdf
import pytest
from PIL import Image, ImageDraw

from oakgall.model.document import Finding
from oakgall.model.failure import Fault
from oakgall.model.review import DECISION, Proof
from tests.devices.functions.capture import batches
from tests.devices.functions.capture.batches import blank, letter, scribbled, subjects, with_barcode
from tests.devices.functions.ocr import scans


def through(workbench, documents, *stages, **params):
    """`params` are for the last stage."""
    for stage in stages[:-1]:
        documents = workbench.run(stage, documents)
    documents = workbench.run(stages[-1], documents, **params)
    assert [each.failure for each in documents if each.failure] == []
    return documents


def scanned(workbench, *pictures):
    return [scans.recognized(workbench, scans.scan(*pictures))]


def marks(workbench, picture, **params):
    [document] = through(workbench, scanned(workbench, picture), "examine", **params)
    return msgspec.json.decode(workbench.store.verified_path(document.annexes["page/1/marks"]).read_bytes())


def codes(document):
    return [finding.code for finding in document.findings]


def marked(workbench, layout):
    """An examined document. In `layout`, `_` is a blank page, `|` a barcode sheet, and a letter content."""
    pdf = pymupdf.open()
    for each in layout:
        pdf.new_page().insert_text((50, 50), f"This is about {each}")
    found = {"_": b'{"blank": true}', "|": b'{"separator": "SEP"}'}
    annexes = {f"page/{n}/marks": workbench.store.put(found.get(each, b"{}")) for n, each in enumerate(layout, 1)}
    return scans.document(workbench, pdf).with_annexes(annexes)


def layout_of(workbench, documents):
    return " ".join("".join(subjects(workbench.read(each))) for each in documents)


def drawn_on_blank(draw):
    draw(ImageDraw.Draw(picture := blank()))
    return picture


@pytest.mark.parametrize(
    ("picture", "is_blank"),
    [
        (blank, True),
        (lambda: Image.new("L", batches.SIZE, 150), True),
        (scribbled, False),
        (lambda: scans.picture("Yes"), False),
        (lambda: drawn_on_blank(lambda pen: pen.line((600, 400, 620, 430, 660, 370), 90, 3)), False),
        (lambda: drawn_on_blank(lambda pen: pen.line((90, 380, 110, 420, 150, 360), 90, 3)), False),
        (lambda: Image.radial_gradient("L").resize(batches.SIZE), False),
    ],
    ids=["dirty", "coloured", "signature", "one word", "tick", "tick in the margin", "soft picture"],
)
def test_only_a_page_with_nothing_on_it_is_blank(workbench, picture, is_blank):
    assert marks(workbench, picture()).get("blank", False) is is_blank


def test_a_page_that_could_not_be_read_is_not_blank_and_goes_to_review(workbench):
    document = scans.document(workbench, scans.scan(blank())).with_facts(error="page-failed", error_message="Damaged.")
    examined = through(workbench, [document], "examine")
    [result] = through(workbench, through(workbench, examined, "assemble", drop_blank=True), "triage")
    assert (result.facts["needs_review"], codes(result)) == (True, ["page-unread"])


def test_a_partly_illegible_page_is_doubtful_although_its_words_are_confident(workbench):
    [read] = scanned(workbench, letter("apples"), letter("pears"))
    flagged = read.with_findings(Finding("page-illegible", "Page 2 of 'scan.pdf' is partly illegible.", page=2))
    [result] = through(workbench, [flagged], "examine", "proof")
    proofs = (workbench.store.verified_path(result.annexes[f"page/{n}/proof"]).read_bytes() for n in (1, 2))
    assert [msgspec.json.decode(each, type=Proof).doubt for each in proofs] == ["", "unreadable"]


@pytest.mark.parametrize(("kind", "turn"), [("Code128", 0), ("Code39", 90), ("QRCode", 183)])
def test_a_barcode_sheet_separates_whichever_way_it_lies(workbench, kind, turn):
    sheet = with_barcode("SEP-1", scans.picture("Separator sheet"), kind).rotate(turn, expand=True, fillcolor=255)
    assert marks(workbench, sheet, separate="barcode") == {"separator": "SEP-1"}


def test_a_barcode_sheet_is_not_reported_as_illegible(workbench):
    [read] = scanned(workbench, with_barcode("SEP-1"))
    [examined] = through(workbench, [read], "examine", separate="barcode")
    assert (codes(read), codes(examined)) == (["page-illegible"], [])


def test_a_letter_with_a_barcode_separates_only_if_its_code_is_named(workbench):
    invoice = with_barcode("INV-9", scans.picture())
    assert marks(workbench, invoice, separate="barcode") == {}
    assert marks(workbench, invoice, separate="barcode", barcode="inv-*") == {"separator": "INV-9"}
    assert marks(workbench, with_barcode("INV-9"), separate="barcode", barcode="SEP*") == {"illegible": True}


@pytest.mark.parametrize(
    ("inputs", "params", "expected"),
    [
        ("ab_c__d", {"separate": "blank"}, "ab c d"),
        ("_a_", {"separate": "blank"}, "a"),
        ("a b _ c", {"separate": "blank"}, "ab c"),
        ("a_b___cd", {"separate": "blank", "duplex": True}, "a_b_ cd"),
        ("a_b __cd", {"separate": "blank", "duplex": True, "drop_blank": True}, "ab cd"),
        ("|a_b|c", {"separate": "barcode"}, "a_b c"),
        ("|_ab_|cd", {"separate": "barcode", "duplex": True}, "ab cd"),
        ("|a|b", {"separate": "barcode", "keep_separators": True}, "|a |b"),
        ("a_b _ c", {"drop_blank": True}, "ab c"),
    ],
)
def test_assembly(workbench, inputs, params, expected):
    documents = through(workbench, [marked(workbench, each) for each in inputs.split()], "assemble", **params)
    assert layout_of(workbench, documents) == expected
    assert len({each.origin for each in documents}) == len(documents)


def test_assembly_accounts_for_every_page(workbench):
    first, second = through(
        workbench, [marked(workbench, "ab_c|_d_|")], "assemble", separate="barcode", drop_blank=True
    )
    assert [each.facts["source_pages"] for each in (first, second)] == ["1-2, 4 of 'scan.pdf'", "7 of 'scan.pdf'"]
    assert [finding.message for each in (first, second) for finding in each.findings] == [
        "Blank pages were left out: 3 of 'scan.pdf'.",
        "Blank pages were left out: 6, 8 of 'scan.pdf'.",
        "Barcode sheets were left out: 5, 9 of 'scan.pdf'.",
    ]


def test_no_document_spans_an_input_that_failed(workbench):
    first, _, third = (marked(workbench, each) for each in ("a_b", "c", "d"))
    documents = through(workbench, [first, third], "assemble", separate="blank")
    assert layout_of(workbench, documents) == "a b d"
    assert ["pages-missing" in codes(each) for each in documents] == [False, True, True]


def test_a_batch_of_blank_pages_is_refused(workbench):
    with pytest.raises(Fault, match="nothing but blank pages"):
        workbench.run("assemble", [marked(workbench, "__")], separate="blank")


def amended(workbench, *decided, rejected=None):
    documents = through(workbench, [marked(workbench, layout) for layout, _ in decided], "triage", verify="always")
    approved = [
        document.with_annexes({DECISION: workbench.store.put(msgspec.json.encode(decision))})
        for place, (document, (_, decision)) in enumerate(zip(documents, decided, strict=True))
        if place != rejected
    ]
    return through(workbench, approved, "amend")


def test_a_boundary_moves_either_way(workbench):
    back = {"join_previous": True, "pages": [{"number": 2, "split": True}]}
    assert layout_of(workbench, amended(workbench, ("ab", {}), ("cd", back))) == "abc d"
    joined = amended(workbench, ("ab", {"join_next": True}), ("cd", {"join_previous": True}))
    assert layout_of(workbench, joined) == "abcd"


def test_a_document_never_joins_past_a_rejected_one(workbench):
    documents = amended(workbench, ("a", {"join_next": True}), ("b", {}), ("c", {"join_previous": True}), rejected=1)
    assert (layout_of(workbench, documents), [codes(each) for each in documents]) == ("a c", [["not-joined"]] * 2)


def test_a_document_that_is_dropped_whole_is_still_reported(workbench):
    [left] = amended(workbench, ("a", {"join_next": True}), ("b", {"pages": [{"number": 1, "drop": True}]}))
    assert codes(left) == ["not-joined", "pages-dropped"]


@pytest.mark.parametrize("degrees", [1, -4, 92, 180])
def test_straightening_deskews_a_page_without_resampling_its_scan(workbench, degrees):
    [read] = scanned(workbench, scans.picture().rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255))
    [result] = through(workbench, [read], "straighten", "add-text")
    before, after = (pymupdf.open(stream=workbench.read(each)) for each in (read, result))
    assert len({pdf.xref_stream_raw(pdf[0].get_images()[0][0]) for pdf in (before, after)}) == 1
    assert (after[0].mediabox + (-0.1, -0.1, 0.1, 0.1)).contains(after[0].get_image_info()[0]["bbox"])  # noqa: RUF005
    first, last = (after[0].search_for(word)[0] * after[0].rotation_matrix for word in ("harbour", "arrived"))
    assert first.x1 < last.x0
    assert first.y1 == pytest.approx(last.y1, abs=0.8)
    ink = after[0].get_pixmap(dpi=150, clip=last, colorspace="gray").samples
    assert sum(grey < 128 for grey in ink) > 0.08 * len(ink)


def test_a_straight_page_keeps_its_file(workbench):
    [read] = scanned(workbench, letter("apples"))
    assert through(workbench, [read], "straighten")[0].file == read.file


@pytest.mark.parametrize(("rotate", "turn"), [(True, 0), (False, 270)])
def test_a_proofs_box_holds_its_word(workbench, rotate, turn):
    read = scanned(workbench, letter("apples").rotate(93, Image.Resampling.BICUBIC, expand=True, fillcolor=255))
    [document] = through(workbench, through(workbench, read, "straighten", rotate=rotate), "proof")
    proof, picture = (
        workbench.store.verified_path(document.annexes[f"page/1/{each}"]) for each in ("proof", "picture")
    )
    [word] = [each for each in msgspec.json.decode(proof.read_bytes(), type=Proof).words if each.text == "apples"]
    assert word.turn == turn
    sheet = Image.new("L", (400, 200), 255)
    sheet.paste(Image.open(io.BytesIO(picture.read_bytes())).crop(word.box).rotate(turn, expand=True), (100, 80))
    assert scans.transcript(workbench, scans.scan(sheet, dpi=(200, 200))).split() == ["apples"]


def test_a_correction_may_remove_a_word_or_make_two_of_one(workbench):
    [read] = scanned(workbench, letter("apples"))
    decision = {
        "pages": [{"number": 1, "corrections": [{"word": 1, "text": ""}, {"word": 4, "text": " figs\t(dried) "}]}]
    }
    read = read.with_annexes({DECISION: workbench.store.put(msgspec.json.encode(decision))})
    [result] = through(workbench, [read], "amend", "add-text")
    for reader in scans.READERS:
        assert " ".join(reader(workbench.read(result)).split()).startswith("This is about figs (dried) and")
